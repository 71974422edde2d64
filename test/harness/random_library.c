/* What the random C functions call without a body. The system's compiler builds it. */

#include <math.h>

typedef struct { double value; int at; double *cells; } Record;

double published, table[] = {0.1, 0.7, -0.3, 0.4, 0.9, 0.2, -0.6, 0.5};

double weight(int at) { return table[at]; }
double total(const Record *record) { return record->cells[0] + record->cells[record->at]; }
void advance(void) { published = sin(published); }
