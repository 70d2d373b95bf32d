// A tensor as a kernel sees it. An axis of length 1 has a stride of 0, and so broadcasts.

template <class T> struct Plane {
    T *data;
    int height, width, down, across;
    __device__ T &operator()(int y, int x) const { return data[y * down + x * across]; }
    __device__ int row(int y) const { return min(max(y, 0), height - 1); }
    __device__ int column(int x) const { return min(max(x, 0), width - 1); }
};

template <class T> struct Stack {
    T *data;
    int height, width, batch, channel, down, across;
    __device__ Plane<T> operator()(int b = 0, int c = 0) const {
        return {data + b * batch + c * channel, height, width, down, across};
    }
};
