// A function whose name on the page, Sweeper::sweep, is not a part of its full name.
template <int kStep>
struct Sweeper {
  static void sweep(volatile int* count) {
    while (*count < 60'000'000) *count = *count + kStep;
  }
};

int main() {
  volatile int count = 0;
  Sweeper<1>::sweep(&count);
}
