// The least that delivering a spike can cost: add packed weights to one row of 16-bit sums.
#include <cstdint>

extern "C" void scatter(const int32_t* senders, int64_t spikes, const int64_t* row_start,
                        const uint32_t* edges, int16_t* sums) {
    for (int64_t spike = 0; spike < spikes; ++spike) {
        const int64_t stop = row_start[senders[spike] + 1];
        for (int64_t edge = row_start[senders[spike]]; edge < stop; ++edge) {
            sums[edges[edge] >> 8] += static_cast<int8_t>(edges[edge]);
        }
    }
}
