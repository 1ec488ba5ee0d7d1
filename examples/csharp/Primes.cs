// Something to profile: a hot loop, a generic method, an async method and some framework code.
namespace Example;

static class Primes
{
    static bool IsPrime(int number)
    {
        for (int divisor = 2; divisor * divisor <= number; divisor++)
        {
            if (number % divisor == 0) return false;
        }
        return number > 1;
    }

    static List<int> Below(int limit) => Enumerable.Range(0, limit).Where(IsPrime).ToList();

    static T MostFrequent<T>(IEnumerable<T> items) where T : notnull
    {
        var counts = new Dictionary<T, int>();
        foreach (T item in items)
        {
            counts[item] = counts.GetValueOrDefault(item) + 1;
        }
        return counts.MaxBy(pair => pair.Value).Key;
    }

    static async Task Main(string[] args)
    {
        int limit = args.Length > 0 ? int.Parse(args[0]) : 5_000_000;
        List<int> primes = await Task.Run(() => Below(limit));
        int gap = MostFrequent(primes.Zip(primes.Skip(1), (low, high) => high - low));
        Console.WriteLine($"{primes.Count} primes below {limit}; the most frequent gap is {gap}");
    }
}
