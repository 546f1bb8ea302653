template <typename T> T square(T n) { return n * n; }
