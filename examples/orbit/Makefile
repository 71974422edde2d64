CC = enzyme-cc
CFLAGS = -O2 -Wall -MMD
LDLIBS = -lm

orbit: main.o coast.o gravity.o
	$(CC) $^ -o $@ $(LDLIBS)

clean:
	$(RM) orbit *.o *.d

.PHONY: clean
-include $(wildcard *.d)
