package sums

inline fun twice(x: Long): Long {
    return x * 2
}

fun total(values: List<Long>): Long = values.sumOf { twice(it) }

fun doubled(values: List<Long>): List<Long> = values.map { it * 2 }

fun main() {
    val values = List(100) { it.toLong() }
    var sum = 0L
    repeat(5000) { sum += total(doubled(values)) }
    println("ready")
    readlnOrNull()
}
