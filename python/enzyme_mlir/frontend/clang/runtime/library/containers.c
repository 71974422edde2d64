/* The parts of `std::map`, `std::set` and `std::list` that libstdc++ keeps out of its headers.

   They only move links. With these bodies a derivative moves the links of the shadow nodes in the same way. The layouts
   and the invariants are those of the library's headers, so both can work on one container. */

#define OUT_OF_LINE __attribute__((noinline))

/* A red-black tree. Its header is a red node whose parent is the root, and whose children are the first and the last
   node. The root's parent is the header, which also serves as the end of the sequence. */

enum Colour { RED, BLACK };
enum { LEFT, RIGHT };

typedef struct Node {
  enum Colour colour;
  struct Node *parent, *left, *right;
} Node;

static Node *child(const Node *node, int side) { return side == LEFT ? node->left : node->right; }

static void set_child(Node *node, int side, Node *other) {
  if (side == LEFT) node->left = other;
  else node->right = other;
}

static int side_of(const Node *node) { return node->parent->left == node ? LEFT : RIGHT; }

static int is_red(const Node *node) { return node && node->colour == RED; }

static int is_header(const Node *node) { return node->colour == RED && node->parent->parent == node; }

static Node *outermost(Node *node, int side) {
  while (child(node, side)) node = child(node, side);
  return node;
}

static Node *neighbour(Node *node, int side) {
  if (child(node, side)) return outermost(child(node, side), !side);
  while (!is_header(node->parent) && child(node->parent, side) == node) node = node->parent;
  return node->parent;
}

/* Hang `heir`, which may be null, where `node` hangs. */
static void succeed(Node *node, Node *heir, Node *header) {
  if (node->parent == header) header->parent = heir;
  else set_child(node->parent, side_of(node), heir);
  if (heir) heir->parent = node->parent;
}

static void adopt(Node *parent, int side, Node *node) {
  set_child(parent, side, node);
  if (node) node->parent = parent;
}

/* Move `node` down to this side. Its child on the other side takes its place. */
OUT_OF_LINE static void rotate(Node *node, int side, Node *header) {
  Node *risen = child(node, !side);
  adopt(node, !side, child(risen, side));
  succeed(node, risen, header);
  adopt(risen, side, node);
}

Node *next(Node *) __asm__("_ZSt18_Rb_tree_incrementPSt18_Rb_tree_node_base");
Node *next_constant(Node *) __asm__("_ZSt18_Rb_tree_incrementPKSt18_Rb_tree_node_base");
Node *previous(Node *) __asm__("_ZSt18_Rb_tree_decrementPSt18_Rb_tree_node_base");
Node *previous_constant(Node *) __asm__("_ZSt18_Rb_tree_decrementPKSt18_Rb_tree_node_base");
void insert(_Bool, Node *, Node *, Node *) __asm__("_ZSt29_Rb_tree_insert_and_rebalancebPSt18_Rb_tree_node_baseS0_RS_");
Node *erase(Node *, Node *) __asm__("_ZSt28_Rb_tree_rebalance_for_erasePSt18_Rb_tree_node_baseRS_");

OUT_OF_LINE Node *next(Node *node) { return neighbour(node, RIGHT); }
OUT_OF_LINE Node *previous(Node *node) { return is_header(node) ? node->right : neighbour(node, LEFT); }
Node *next_constant(Node *node) { return next(node); }
Node *previous_constant(Node *node) { return previous(node); }

OUT_OF_LINE void insert(_Bool on_left, Node *node, Node *parent, Node *header) {
  node->colour = RED, node->parent = parent, node->left = node->right = 0;
  int side = on_left ? LEFT : RIGHT;
  if (parent == header) {
    header->parent = header->left = header->right = node;
  } else {
    set_child(parent, side, node);
    if (child(header, side) == parent) set_child(header, side, node);
  }
  while (node->parent != header && is_red(node->parent)) {
    parent = node->parent, side = side_of(parent);
    Node *grandparent = parent->parent, *uncle = child(grandparent, !side);
    grandparent->colour = RED;
    if (!is_red(uncle)) {
      if (side_of(node) != side) rotate(parent, side, header);
      child(grandparent, side)->colour = BLACK;
      rotate(grandparent, !side, header);
      break;
    }
    parent->colour = uncle->colour = BLACK;
    node = grandparent;
  }
  header->parent->colour = BLACK;
}

/* The paths through this side of `parent` have one black node too few. */
static void add_black(Node *parent, int side, Node *header) {
  for (; parent != header; side = side_of(parent), parent = parent->parent) {
    if (is_red(child(parent, !side))) {
      child(parent, !side)->colour = BLACK, parent->colour = RED;
      rotate(parent, side, header);
    }
    Node *sibling = child(parent, !side);
    if (is_red(sibling->left) || is_red(sibling->right)) {
      if (!is_red(child(sibling, !side))) rotate(sibling, !side, header);
      Node *risen = child(parent, !side);
      risen->colour = parent->colour;
      parent->colour = child(risen, !side)->colour = BLACK;
      rotate(parent, side, header);
      return;
    }
    sibling->colour = RED;
    if (is_red(parent)) {
      parent->colour = BLACK;
      return;
    }
  }
}

/* Unlink the node, and return it. If it has two children, its successor leaves its own place and takes the node's. */
OUT_OF_LINE Node *erase(Node *node, Node *header) {
  Node *first = header->left == node ? next(node) : header->left;
  Node *last = header->right == node ? previous(node) : header->right;
  header->left = first, header->right = last;

  Node *moved = node->left && node->right ? outermost(node->right, LEFT) : node;
  Node *orphan = moved->left ? moved->left : moved->right, *parent = moved->parent;
  int side = side_of(moved), was_black = moved->colour == BLACK;
  succeed(moved, orphan, header);
  if (moved != node) {
    adopt(moved, LEFT, node->left), adopt(moved, RIGHT, node->right);
    succeed(node, moved, header);
    moved->colour = node->colour;
    if (parent == node) parent = moved;
  }
  if (orphan) orphan->colour = BLACK;
  else if (was_black) add_black(parent, side, header);
  return node;
}

/* A list is a ring of links, one of which is its header. */

typedef struct Link {
  struct Link *next, *previous;
} Link;

static void join(Link *first, Link *second) { first->next = second, second->previous = first; }

void hook(Link *, Link *) __asm__("_ZNSt8__detail15_List_node_base7_M_hookEPS0_");
void unhook(Link *) __asm__("_ZNSt8__detail15_List_node_base9_M_unhookEv");
void splice(Link *, Link *, Link *) __asm__("_ZNSt8__detail15_List_node_base11_M_transferEPS0_S1_");
void reverse(Link *) __asm__("_ZNSt8__detail15_List_node_base10_M_reverseEv");
void swap(Link *, Link *) __asm__("_ZNSt8__detail15_List_node_base4swapERS0_S1_");

void hook(Link *link, Link *before) { join(before->previous, link), join(link, before); }

void unhook(Link *link) { join(link->previous, link->next); }

/* Move the links from `first` up to `end`, but without it. */
void splice(Link *before, Link *first, Link *end) {
  if (before == end || first == end) return;
  Link *last = end->previous;
  join(first->previous, end), join(before->previous, first), join(last, before);
}

void reverse(Link *header) {
  Link *link = header;
  do {
    Link *following = link->next;
    link->next = link->previous, link->previous = following;
    link = following;
  } while (link != header);
}

/* Give `header` the links from `first` to `last`. There are none if these are their `old` header. */
static void take(Link *header, Link *first, Link *last, Link *old) {
  if (first == old) join(header, header);
  else join(header, first), join(last, header);
}

void swap(Link *one, Link *other) {
  Link *first = one->next, *last = one->previous;
  take(one, other->next, other->previous, other);
  take(other, first, last, one);
}
