/* A probe that coasts past two planets, in the plane. */

#ifndef ORBIT_H
#define ORBIT_H

typedef struct { double x, y; } Vector;
typedef struct { const char *name; double mass; Vector position; } Planet;
typedef struct { Vector position, velocity; } Probe;

Vector gravity(const Planet *planets, int count, Vector at);
void coast(Probe *probe, const Planet *planets, int count, double duration, int steps);

#endif
