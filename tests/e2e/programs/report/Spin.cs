using System.Runtime.CompilerServices;

static class Spin
{
    [MethodImpl(MethodImplOptions.NoInlining)]
    static long Hot(long x)
    {
        for (int i = 0; i < 100_000; i++) x = x * 31 + (x >> 7);
        return x;
    }

    static void Main()
    {
        for (int i = 0; i < 3000; i++) Hot(i);
    }
}
