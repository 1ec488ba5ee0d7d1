// Each scenario is named by an argument. Tests find the lines marked in comments by their marks.
using System;
using System.Collections.Generic;
using System.Diagnostics;
using System.IO;
using System.Numerics;
using System.Reflection;
using System.Reflection.Emit;
using System.Runtime.CompilerServices;
using System.Runtime.Loader;
using System.Threading;
using System.Threading.Tasks;

namespace Shop;

public static class Work
{
    // The counts are CPU time, so that a loaded machine gives as many samples as an idle one.
    public static void Repeat(int cpuMilliseconds, Action action)
    {
        using Process self = Process.GetCurrentProcess();
        TimeSpan end = self.TotalProcessorTime + TimeSpan.FromMilliseconds(cpuMilliseconds);
        do
        {
            action();
            self.Refresh();
        } while (self.TotalProcessorTime < end);
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    public static long Hot(long rounds)
    {
        long sum = rounds;
        for (long i = 1; i < rounds; i++)
        {
            sum ^= i;
            sum = (sum + 1000003) * 7919 / i % (i + 7) * 7907 / (i + 3) % (i + 11); // mark: hot
            sum += 5;
        }
        return sum;
    }

    public static async Task<long> SumAsync(long rounds)
    {
        await Task.Yield();
        long sum = rounds;
        for (long i = 1; i < rounds; i++)
        {
            sum = (sum + 1000003) * 7919 / i % (i + 7) * 7907 / (i + 3) % (i + 11); // mark: async
        }
        return sum;
    }
}

public class Cart<TItem>
{
    public struct Line<TPrice>
    {
        [MethodImpl(MethodImplOptions.NoInlining)]
        public static long Total<TTax>(TItem item, List<TPrice> prices, TTax[] taxes, long rounds)
        {
            long sum = rounds;
            for (long i = 1; i < rounds; i++) sum = (sum + 1000003) * 7919 / i;
            return sum;
        }
    }
}

public unsafe class Größe
{
    public Größe(Environment.SpecialFolder folder) { }

    public decimal 测量(ref int a, out string b, byte* c, int[][,] d, int? e, delegate*<int, void> f)
    {
        b = "";
        return a;
    }

    public static void Take<T>(T value) { }
}

// Loaded a second time, into contexts that are unloaded again.
public static class Plugin
{
    public struct Item { public long Value; }

    public static long Even(long rounds)
    {
        var items = new List<Item> { new() { Value = rounds } };
        long sum = items[0].Value;
        for (long i = 1; i < rounds; i++) sum = (sum + 1000003) * 7919 / i;
        return sum;
    }

    public static long Odd(long rounds)
    {
        var items = new List<Item> { new() { Value = rounds } };
        long sum = items[0].Value;
        for (long i = 1; i < rounds; i++) sum = (sum + 1000033) * 7907 / i;
        return sum;
    }
}

public static class App
{
    // A hot loop keeps a method in its first version for a while, then replaces it on the stack.
    // Many calls bring the optimised version, on another thread.
    static void Tiers()
    {
        Work.Hot(30_000_000);
        for (int round = 0; round < 6; round++)
        {
            Work.Repeat(100, () => { for (int i = 0; i < 100; i++) Work.Hot(2000); });
            Thread.Sleep(120);
        }
    }

    static unsafe void Names()
    {
        int number = 0;
        new Größe(default).测量(ref number, out _, null, null, null, null);
        Größe.Take(new KeyValuePair<int, (byte, string)>());

        var assembly = AssemblyBuilder.DefineDynamicAssembly(new("Emitted"), AssemblyBuilderAccess.Run);
        TypeBuilder outer = assembly.DefineDynamicModule("Emitted").DefineType("Made.Outer", TypeAttributes.Public);
        TypeBuilder inner = outer.DefineNestedType("Inner", TypeAttributes.NestedPublic);
        inner.DefineMethod("Run", MethodAttributes.Public | MethodAttributes.Static, typeof(void),
            new[] { typeof(Environment.SpecialFolder), typeof(List<int>) }).GetILGenerator().Emit(OpCodes.Ret);
        outer.CreateType();
        inner.CreateType().GetMethod("Run").Invoke(null, new object[2]);
    }

    static Func<long, List<int>, long> EmitLoop(string name)
    {
        var method = new DynamicMethod(name, typeof(long), new[] { typeof(long), typeof(List<int>) });
        ILGenerator il = method.GetILGenerator();
        Label loop = il.DefineLabel();
        il.MarkLabel(loop);
        il.Emit(OpCodes.Ldarg_0);
        il.Emit(OpCodes.Ldc_I8, 1L);
        il.Emit(OpCodes.Sub);
        il.Emit(OpCodes.Dup);
        il.Emit(OpCodes.Starg_S, (byte)0);
        il.Emit(OpCodes.Brtrue, loop);
        il.Emit(OpCodes.Ldarg_0);
        il.Emit(OpCodes.Ret);
        return method.CreateDelegate<Func<long, List<int>, long>>();
    }

    static void Kinds()
    {
        Work.Repeat(100, () => Cart<byte>.Line<int>.Total<double>(0, null, null, 1_000_000));
        Work.Repeat(200, () => Work.SumAsync(1_000_000).Wait());
        var emitted = EmitLoop("CountDown");
        Work.Repeat(100, () => emitted(10_000_000, null));
        // Too few calls for the runtime to replace the precompiled code.
        BigInteger.ModPow(3, BigInteger.One << 3000, (BigInteger.One << 3000) - 1);
    }

    // Prints when the phase ran, on perf's clock.
    [MethodImpl(MethodImplOptions.NoInlining)]
    static void Phase(string name, Func<Action> load)
    {
        long start = Stopwatch.GetTimestamp();
        Work.Repeat(10, load());
        Console.WriteLine($"{name} {start} {Stopwatch.GetTimestamp()}");
    }

    static Action LoadPlugin(string method)
    {
        var context = new AssemblyLoadContext(null, isCollectible: true);
        Type plugin = context.LoadFromAssemblyPath(typeof(App).Assembly.Location).GetType("Shop.Plugin");
        var run = plugin.GetMethod(method).CreateDelegate<Func<long, long>>();
        return () => run(300_000);
    }

    static void Churn(int rounds)
    {
        // Keeps the heap of dynamic code alive, so that its addresses are reused.
        var resident = EmitLoop("Resident");
        resident(1, null);
        for (int round = 0; round < rounds; round++)
        {
            string name = $"Phase{round}";
            Phase(name, () => { var run = EmitLoop(name); return () => run(3_000_000, null); });
            string method = round % 2 == 0 ? "Even" : "Odd";
            Phase(method, () => LoadPlugin(method));
            for (int i = 0; i < 4; i++)
            {
                GC.Collect();
                GC.WaitForPendingFinalizers();
            }
        }
        GC.KeepAlive(resident);
    }

    // This assembly's generic code, over a type that is unloaded before it.
    static void Borrow()
    {
        var context = new AssemblyLoadContext(null, isCollectible: true);
        Type item = context.LoadFromAssemblyPath(typeof(App).Assembly.Location).GetType("Shop.Plugin+Item");
        typeof(Größe).GetMethod("Take").MakeGenericMethod(item).Invoke(null, new object[1]);
        Type line = typeof(Cart<>.Line<>).MakeGenericType(item, typeof(string));
        line.GetMethod("Total").MakeGenericMethod(typeof(int)).Invoke(null, new object[4]);
    }

    static void Spin()
    {
        Work.Hot(1_000_000);
        Console.WriteLine("warm");
        Work.Repeat(60_000, () => Work.Hot(10_000_000));
    }

    // Precompiled code is the last thing that the runtime announces.
    static void Idle()
    {
        Console.WriteLine("idle");
        Thread.Sleep(TimeSpan.FromMinutes(5));
    }

    static void ExitAmidCompilation()
    {
        var started = new CountdownEvent(3);
        for (int i = 0; i < 3; i++)
        {
            new Thread(() =>
            {
                started.Signal();
                for (int round = 0; ; round++)
                {
                    EmitLoop("Racing")(1, null);
                    LoadPlugin("Even")();
                    if (round % 4 == 0) GC.Collect();
                }
            }).Start();
        }
        started.Wait();
        Thread.Sleep(Environment.ProcessId % 50);
        Environment.Exit(7);
    }

    static void Main(string[] args)
    {
        foreach (string scenario in args)
        {
            switch (scenario)
            {
                case "once": Console.WriteLine(Work.Hot(10)); break;
                case "tiers": Tiers(); break;
                case "names": Names(); break;
                case "kinds": Kinds(); break;
                case "churn": Churn(24); break;
                case "borrow": Borrow(); break;
                case "spin": Spin(); break;
                case "idle": Idle(); break;
                case "exit": ExitAmidCompilation(); break;
                case "truncate-pdb": File.WriteAllBytes(Path.ChangeExtension(typeof(App).Assembly.Location, "pdb"), []); break;
                default: throw new ArgumentException(scenario);
            }
        }
    }
}
