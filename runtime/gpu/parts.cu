// A mask's connected parts, by union-find (Komura 2015), and sums over numbered items.

const int SEGMENT = 32;  // A run of a row starts out joined as far as a multiple of this.

__device__ inline int start_of_run(Plane<bool> mask, int y, int x) {
    if (!mask(y, x)) return -1;
    while (x % SEGMENT && mask(y, x - 1)) x--;
    return y * mask.width + x;
}

// A parent is always an earlier pixel, so a part's root is its first, in any order of threads.
__device__ inline int root_of(int *parents, int place) {
    volatile int *latest = parents;
    for (int parent = latest[place]; parent != place;) {
        const int above = latest[parent];
        if (above != parent) latest[place] = above;
        place = parent, parent = above;
    }
    return place;
}

__device__ inline void join(int *parents, int one, int other) {
    while ((one = root_of(parents, one)) != (other = root_of(parents, other))) {
        const int later = max(one, other);
        if (atomicCAS(parents + later, later, min(one, other)) == later) return;
    }
}

__device__ inline void join_runs(Plane<bool> mask, int *parents, int y, int x) {
    if (!mask(y, x)) return;
    const int place = y * mask.width + x;
    const bool left = x > 0 && mask(y, x - 1);
    if (left && x % SEGMENT == 0) join(parents, place, place - 1);
    if (y > 0 && mask(y - 1, x) && !(left && mask(y - 1, x - 1)))
        join(parents, place, place - mask.width);
}

// `roots` counts them up to each pixel.
__device__ inline int label_of(int *parents, const int *roots, int place, int count) {
    const int label = parents[place] < 0 ? 0 : roots[root_of(parents, place)];
    return label < count ? label : 0;
}

// Neighbours mostly share a number, and an address takes only one addition at a time.
template <class Number, class T>
__device__ void add_up(Plane<Number> numbers, Plane<T> values, double *totals, int first, int items) {
    const int end = min(first + items, numbers.width);
    double total = 0;
    for (int item = first; item < end; item++) {
        const int number = numbers(0, item);
        if (number == 0) continue;
        total += values(0, item);
        if (item + 1 == end || numbers(0, item + 1) != number) {
            atomicAdd(totals + number, total);
            total = 0;
        }
    }
}

__device__ inline void keep_greatest(int *found, int number, int value) {
    if (number && value > found[number]) atomicMax(found + number, value);
}
