/* Sets of columns that never change, and so can be named by a number.

   0 is the empty set, and the next `columns` numbers have one member each. Any other number is a place in a pool, with

       a list      -size, member, member, ...
       a link      LINK, head, tail             the union of a list and of a set whose own head is at most half as long

   A union of small sets is a new list. A large list is shared instead, and merged with its tail only when that has
   caught up, as in a binary counter. So a sum of n terms takes time n log n, where copying would take n squared. */

typedef int32_t Set;

enum { LINK = INT32_MIN, SMALL = 16, REMEMBERED = 1024 };

typedef struct {
  int32_t columns;
  int32_t limit; // Every set has a smaller number.
  bool is_full;  // A union has not fitted, and gave a wrong answer.
  List pool;
  int32_t *members, *stamps, stamp; // The list being gathered, and for each column the latest list that had it.
  struct { Set left, right, both; } unions[REMEMBERED];
} Sets;

static int32_t *words_of(Sets *sets, Set set) { return sets->pool.words + (set - sets->columns - 1); }
static bool is_link(Sets *sets, Set set) { return set > sets->columns && words_of(sets, set)[0] == LINK; }
static Set head_of(Sets *sets, Set set) { return is_link(sets, set) ? words_of(sets, set)[1] : set; }
static Set tail_of(Sets *sets, Set set) { return is_link(sets, set) ? words_of(sets, set)[2] : 0; }
static int32_t size_of(Sets *sets, Set list) { return list > sets->columns ? -words_of(sets, list)[0] : list != 0; }

/* Whether a set has this number. Only the first word of each is negative. */
static bool exists(Sets *sets, int64_t set) {
  return set <= sets->columns || (set <= sets->columns + sets->pool.size && words_of(sets, set)[0] < 0);
}

/* Forget every set, and allow members below `columns`. */
[[gnu::noinline]] static void restart(Sets *sets, int32_t columns) {
  sets->columns = columns;
  sets->is_full = false;
  sets->pool.size = sets->stamp = 0;
  __builtin_memset(sets->stamps, 0, columns * sizeof(int32_t));
  __builtin_memset(sets->unions, 0, sizeof sets->unions);
}

/* Put the members of two sets in `members`, each once. Returns how many there are. */
[[gnu::noinline]] static int32_t gather(Sets *sets, Set set, Set other) {
  if (sets->stamp == INT32_MAX) __builtin_memset(sets->stamps, sets->stamp = 0, sets->columns * sizeof(int32_t));
  int32_t count = 0, stamp = ++sets->stamp, *stamps = sets->stamps, *members = sets->members;
  while (set) {
    Set head = head_of(sets, set);
    int32_t only = head - 1, *list = head > sets->columns ? words_of(sets, head) + 1 : &only;
    for (int32_t i = 0, size = size_of(sets, head); i < size; i++) {
      members[count] = list[i];
      count += stamps[list[i]] != stamp;
      stamps[list[i]] = stamp;
    }
    if (!(set = tail_of(sets, set))) set = other, other = 0;
  }
  return count;
}

static Set new_set(Sets *sets, int32_t first, const int32_t *rest, int32_t count) {
  Set set = sets->columns + 1 + sets->pool.size;
  if (set + count >= sets->limit) return sets->is_full = true;
  int32_t *words = extend(&sets->pool, 1 + count);
  words[0] = first;
  memcpy(words + 1, rest, count * sizeof(int32_t));
  return set;
}

static Set united(Sets *, Set, Set);

/* The head of `large` is at least as long as that of `other`. */
static Set new_union(Sets *sets, Set large, Set other) {
  Set head = head_of(sets, large), tail = tail_of(sets, large);
  int32_t size = size_of(sets, head);
  if (size > SMALL) {
    other = united(sets, tail, head_of(sets, other) == head ? tail_of(sets, other) : other);
    if (other == tail) return large;
    if (2 * size_of(sets, head_of(sets, other)) <= size) return new_set(sets, LINK, (Set[]){head, other}, 2);
  }
  int32_t count = gather(sets, head, other);
  return count == size ? head : new_set(sets, -count, sets->members, count);
}

[[gnu::noinline]] static Set united(Sets *sets, Set left, Set right) {
  if (left == right || !right || sets->is_full) return left;
  if (!left) return right;
  // A loop whose sets have stopped growing asks for the same unions again and again.
  auto known = &sets->unions[(31u * left + right) % REMEMBERED];
  if (known->left != left || known->right != right) {
    bool is_in_order = size_of(sets, head_of(sets, left)) >= size_of(sets, head_of(sets, right));
    Set both = new_union(sets, is_in_order ? left : right, is_in_order ? right : left);
    *known = (typeof(*known)){left, right, both};
  }
  return known->both;
}
