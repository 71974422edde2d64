FC = enzyme-fc
FFLAGS = -O2 -fopenmp

recover: recover.o model.o plot.o
	$(FC) $(FFLAGS) $^ -o $@

recover.o: model.o plot.o

%.o: %.f90
	$(FC) $(FFLAGS) -c $<

clean:
	$(RM) recover *.o *.mod shallow_water.svg

.PHONY: clean
