// The compiler gives inlined code line numbers beyond the end of this file, and a table to map them back.
inline fun scramble(seed: Long): Long {
    var x = seed
    for (round in 0 until 20) x = x * 31 + (x ushr 7) // line: scramble
    return x
}

fun total(orders: List<Int>): Long {
    var sum = 0L
    for (price in orders.filter { it % 5 != 0 }.map { it + 1 }) sum += scramble(sum + price)
    return sum
}

fun main() {
    val threads = java.lang.management.ManagementFactory.getThreadMXBean()
    val orders = List(3000) { it }
    val end = threads.currentThreadCpuTime + 700_000_000
    while (threads.currentThreadCpuTime < end) if (total(orders) == 1L) println()
}
