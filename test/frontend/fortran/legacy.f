C     FIXED FORM, A COMMON BLOCK, THE BLAS, AND A FUNCTION IN C.
      DOUBLE PRECISION FUNCTION TOTAL(N, X)
      IMPLICIT DOUBLE PRECISION (A-H,O-Z)
      DIMENSION X(*), Y(2)
      COMMON /WORK/ A(2,2), K
      K = 0
   10 K = K + 1
      A(K,1) = X(K)
      A(K,2) = CUBE(X(K))
      IF (K .LT. N) GO TO 10
      CALL DGEMV('T', N, 2, 1D0, A, 2, X, 1,
     &           0D0, Y, 1)
      TOTAL = Y(1) + Y(2)
      END
