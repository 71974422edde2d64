/* Programs that ask upstream Enzyme for reduced precision include this. enzyme-cc rounds by itself, without MPFR. */
