// The filters of imaging/, as one pixel (y, x) of each one's result.

// A zoom is the plane's length over the result's. The result starts `top` rows down.
template <class T>
__device__ float enlarged(Plane<T> p, int y, int x, float zoom_y, float zoom_x, float top) {
    const float v = fmaxf((y + top + 0.5f) * zoom_y - 0.5f, 0.f);
    const float u = fmaxf((x + 0.5f) * zoom_x - 0.5f, 0.f);
    const int y0 = v, x0 = u, y1 = min(y0 + 1, p.height - 1), x1 = min(x0 + 1, p.width - 1);
    const float above = p(y0, x0) + (u - x0) * (float(p(y0, x1)) - p(y0, x0));
    const float below = p(y1, x0) + (u - x0) * (float(p(y1, x1)) - p(y1, x0));
    return above + (v - y0) * (below - above);
}

template <class T>
__device__ float nearest(Plane<T> p, int y, int x, float zoom_y, float zoom_x, float top) {
    return p(p.row((y + top + 0.5f) * zoom_y), p.column((x + 0.5f) * zoom_x));
}

template <class T> __device__ float wrapped(Plane<T> p, int y, int x, float top) {
    return p((y + int(top)) % p.height, x);
}

template <class T> __device__ float shrunk(Plane<T> p, int y, int x, float zoom_y, float zoom_x) {
    const float v = (y + 0.5f) * zoom_y - 0.5f, reach_y = fmaxf(zoom_y, 1.f);
    const float u = (x + 0.5f) * zoom_x - 0.5f, reach_x = fmaxf(zoom_x, 1.f);
    const int top = p.row(floorf(v - reach_y) + 1), bottom = p.row(ceilf(v + reach_y) - 1);
    const int left = p.column(floorf(u - reach_x) + 1), right = p.column(ceilf(u + reach_x) - 1);
    float total = 0, weights = 0;
    for (int row = top; row <= bottom; row++)
        for (int column = left; column <= right; column++) {
            const float weight = (reach_y - fabsf(row - v)) * (reach_x - fabsf(column - u));
            total += weight * p(row, column);
            weights += weight;
        }
    return total / weights;
}

template <class T>
__device__ float blurred(Plane<T> p, int y, int x, int radius_y, int radius_x, float falloff) {
    float total = 0, weights = 0;
    for (int down = -radius_y; down <= radius_y; down++)
        for (int across = -radius_x; across <= radius_x; across++) {
            const float weight = expf(falloff * (down * down + across * across));
            total += weight * p(p.row(y + down), p.column(x + across));
            weights += weight;
        }
    return total / weights;
}

// The greatest if `sign` is 1, and the least if it is -1.
template <class T>
__device__ float extreme(Plane<T> p, int y, int x, int radius_y, int radius_x, float sign) {
    float found = sign * p(y, x);
    for (int row = p.row(y - radius_y); row <= p.row(y + radius_y); row++)
        for (int column = p.column(x - radius_x); column <= p.column(x + radius_x); column++)
            found = fmaxf(found, sign * p(row, column));
    return sign * found;
}

// One stride of `spread_within_edges`.
__device__ inline float spread(Plane<float> p, Plane<float> path, int y, int x, int down, int across) {
    float value = p(y, x);
    for (int side = -1; side <= 1; side += 2) {
        const int row = y + side * down, column = x + side * across;
        if (row == p.row(row) && column == p.column(column)) {
            const float length = fminf(fabsf(path(row, column) - path(y, x)), 20.f);
            value += (p(row, column) - p(y, x)) * expf(-length) / 3;
        }
    }
    return value;
}
