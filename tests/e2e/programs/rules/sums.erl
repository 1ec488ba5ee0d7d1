-module(sums).
-export([main/0, triangle/1]).

triangle(0) -> 0;
triangle(N) -> N + triangle(N - 1).

repeat(0) -> halt();
repeat(Times) -> triangle(20), repeat(Times - 1).

main() -> repeat(3000000).
