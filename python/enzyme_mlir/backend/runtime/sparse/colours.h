/* Colouring. Columns of one colour are seeded together, so every entry must still be found alone in some row of some
   colour's product. Both methods are greedy, and take the longest rows first. See Gebremedhin, Manne and Pothen,
   "What color is your Jacobian?", SIAM Review 47 (2005). */

enum { NO_COLOUR = -1 };

[[gnu::noinline]] static int32_t *longest_first(Pattern pattern) {
  int32_t longest = longest_row(pattern), *keys = filled(pattern.rows, 0);
  for (int32_t row = 0; row < pattern.rows; row++) keys[row] = longest - length_of(pattern, row);
  Pattern order = grouped(longest + 1, pattern.rows, keys, nullptr, pattern.rows);
  release(keys);
  release(order.starts);
  return order.indices;
}

/* Give different colours to rows that share a column, and none to an empty row. Returns the number of colours.

   Each round deals out 64 colours, so that one word says which of them a column has met. */
[[gnu::noinline]] static int32_t colour_rows(Pattern pattern, int32_t *colours) {
  int32_t *waiting = longest_first(pattern), left = pattern.rows, count = 0;
  uint64_t *met = allocate(pattern.columns * sizeof(uint64_t));
  while (left && length_of(pattern, waiting[left - 1]) == 0) left--;
  for (int32_t first = 0; left; first += 64) {
    __builtin_memset(met, 0, pattern.columns * sizeof(uint64_t));
    int32_t tried = left;
    left = 0;
    for (int32_t i = 0; i < tried; i++) {
      int32_t row = waiting[i];
      uint64_t taken = 0;
      FOR_ENTRIES(entry, pattern, row) if (!~(taken |= met[pattern.indices[entry]])) break;
      if (!~taken) {
        waiting[left++] = row;
        continue;
      }
      int32_t bit = __builtin_ctzl(~taken);
      FOR_ENTRIES(entry, pattern, row) met[pattern.indices[entry]] |= 1ul << bit;
      colours[row] = first + bit;
      count = max(count, first + bit + 1);
    }
  }
  release(waiting);
  release(met);
  return count;
}

/* The graph of a symmetric pattern, as it is being coloured. */
typedef struct {
  Pattern edges;
  int32_t *colours;
  int32_t *mirrors;   // For the entry (v, w), the entry (w, v).
  int32_t *is_shared; // For the entry (v, w): another neighbour of v has the colour of w.
} Stars;

/* A vertex with so many neighbours gets a colour of its own, since it would take too long to look at every pair. */
static bool is_hub(Pattern edges, int32_t vertex) {
  int64_t degree = length_of(edges, vertex);
  return degree > 32 && 4 * degree * degree > entries_of(edges);
}

/* Mark with `v` the colours of its neighbours, and those that would leave a path of four vertices in two colours. */
static void forbid(Stars stars, int32_t v, int32_t *forbidden) {
  FOR_ENTRIES(near, stars.edges, v) {
    int32_t w = stars.edges.indices[near];
    if (stars.colours[w] == NO_COLOUR) continue;
    forbidden[stars.colours[w]] = v;
    FOR_ENTRIES(far, stars.edges, w) {
      int32_t colour = stars.colours[stars.edges.indices[far]];
      if (colour != NO_COLOUR && (stars.is_shared[near] || stars.is_shared[stars.mirrors[far]])) forbidden[colour] = v;
    }
  }
}

static void note_shared(Stars stars, int32_t v) {
  FOR_ENTRIES(near, stars.edges, v) {
    int32_t w = stars.edges.indices[near];
    if (is_hub(stars.edges, w)) {
      stars.is_shared[stars.mirrors[near]] = true;
      continue;
    }
    FOR_ENTRIES(far, stars.edges, w) {
      int32_t x = stars.edges.indices[far];
      if (x != v && stars.colours[x] == stars.colours[v])
        stars.is_shared[far] = stars.is_shared[stars.mirrors[near]] = true;
    }
  }
}

/* A star colouring. Afterwards no entry is shared if its mirror is. Returns the number of colours. */
[[gnu::noinline]] static int32_t colour_stars(Stars stars) {
  Pattern edges = stars.edges;
  int32_t *order = longest_first(edges), *forbidden = filled(edges.rows + 1, -1), hubs = 0, count = 0;
  while (hubs < edges.rows && is_hub(edges, order[hubs])) hubs++;
  for (int32_t i = hubs; i < edges.rows && length_of(edges, order[i]); i++) {
    int32_t v = order[i], colour = 0;
    forbid(stars, v, forbidden);
    while (forbidden[colour] == v) colour++;
    stars.colours[v] = colour;
    count = max(count, colour + 1);
    note_shared(stars, v);
  }
  for (int32_t i = 0; i < hubs; i++) stars.colours[order[i]] = count++;
  release(order);
  release(forbidden);
  return count;
}
