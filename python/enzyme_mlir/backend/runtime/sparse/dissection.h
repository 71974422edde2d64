/* An order of elimination that keeps the factors sparse: George and Liu's automatic nested dissection.

   A breadth-first search from a far end of the graph divides it into levels. The middle level separates those before
   it from those after it. It goes last, so nothing fills in between the two sides. Each is then ordered alike. */

enum { SMALL_PIECE = 8, PLACED = INT32_MAX };

typedef struct {
  Pattern edges;
  int32_t *levels;
  int32_t *visits, visit; // For each vertex the latest search that has reached it, or `PLACED`.
} Graph;

/* That of the matrix plus its transpose. */
static Pattern edges_of(Pattern matrix) {
  int32_t count = entries_of(matrix), *rows = rows_of(matrix);
  List ends[2] = {};
  for (int side = 0; side < 2; side++) {
    reserve(&ends[side], 2 * count);
    memcpy(extend(&ends[side], count), side ? rows : matrix.indices, count * sizeof(int32_t));
    memcpy(extend(&ends[side], count), side ? matrix.indices : rows, count * sizeof(int32_t));
  }
  Pattern edges = pattern_of(matrix.rows, matrix.rows, ends[0], ends[1]);
  release(rows), release(ends[0].words), release(ends[1].words);
  return edges;
}

/* List what can be reached from a vertex, level by level. Returns how many that is. */
static int32_t search(Graph *graph, int32_t start, int32_t *queue) {
  int32_t count = 1, visit = ++graph->visit;
  queue[0] = start, graph->levels[start] = 0, graph->visits[start] = visit;
  for (int32_t next = 0; next < count; next++) FOR_ENTRIES(entry, graph->edges, queue[next]) {
    int32_t other = graph->edges.indices[entry];
    if (graph->visits[other] >= visit) continue;
    queue[count++] = other, graph->levels[other] = graph->levels[queue[next]] + 1, graph->visits[other] = visit;
  }
  return count;
}

static bool leads_on(const Graph *graph, int32_t vertex) {
  FOR_ENTRIES(entry, graph->edges, vertex) {
    int32_t other = graph->edges.indices[entry];
    if (graph->visits[other] != PLACED && graph->levels[other] > graph->levels[vertex]) return true;
  }
  return false;
}

/* Move a separator to the end of a connected piece. Returns how many vertices are still to be ordered. */
static int32_t separate(Graph *graph, int32_t *piece, int32_t count) {
  if (count <= SMALL_PIECE) return 0;
  search(graph, piece[count - 1], piece);
  int32_t last = graph->levels[piece[count - 1]], middle = min(graph->levels[piece[count / 2]], last - 1);
  if (middle < 1) return 0;
  for (int32_t i = count - 1; i >= 0; i--) {
    int32_t vertex = piece[i];
    if (graph->levels[vertex] != middle || !leads_on(graph, vertex)) continue;
    piece[i] = piece[--count], piece[count] = vertex;
    graph->visits[vertex] = PLACED;
  }
  return count;
}

static int32_t *dissected(Pattern matrix) {
  int32_t size = matrix.rows, *order = filled(size, 0), *members = filled(size, 0);
  Graph graph = {edges_of(matrix), filled(size, 0), filled(size, 0), 0};
  for (int32_t i = 0; i < size; i++) order[i] = i;
  List waiting = {}; // The start and the length of each part of `order` that is not final.
  append(&waiting, 0), append(&waiting, size);
  while (waiting.size) {
    int32_t count = waiting.words[--waiting.size], start = waiting.words[--waiting.size], before = graph.visit;
    memcpy(members, order + start, count * sizeof(int32_t));
    for (int32_t i = 0; i < count; i++) {
      if (graph.visits[members[i]] > before) continue;
      int32_t connected = search(&graph, members[i], order + start), left = separate(&graph, order + start, connected);
      if (left) append(&waiting, start), append(&waiting, left);
      start += connected;
    }
  }
  drop(graph.edges);
  release(graph.levels), release(graph.visits), release(members), release(waiting.words);
  return order;
}
