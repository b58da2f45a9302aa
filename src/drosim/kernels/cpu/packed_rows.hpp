// The edges from the neurons that have fired to the slots of one share, and their delivery.
//
// Slots are cut into tiles, whose input sums for a window fit the cache. A row is a run of chunks,
// each with eight edges into one tile. A window's chunks are first queued by tile, so that the
// loop which adds them has no branch and can fetch far ahead.
#pragma once

#include <algorithm>
#include <array>
#include <cstring>
#include <type_traits>
#include <vector>

#include "buffer.hpp"
#include "network.hpp"
#include "vector_loops.hpp"

namespace drosim {

// A spike that reaches a share in the current window.
struct Arrival {
    uint32_t row;
    uint32_t step;  // of the window
    int32_t amount;
};

template <class Sum> class PackedRows {
  public:
    struct Edge {
        uint32_t slot;
        Sum weight;  // never 0
    };

    // A tile has 2^tile_bits slots.
    PackedRows(size_t slots, int tile_bits, SumLayout layout, size_t prefetch_chunks)
        : tile_bits_(tile_bits), layout_(layout), prefetch_chunks_(prefetch_chunks),
          queues_((slots >> tile_bits) + 1), sorting_(queues_.size()) {}

    void clear() {
        rows_.clear();
        used_ = 0;
    }

    // Rows are numbered in the order in which they are added.
    void add_row(Span<const Edge> edges) {
        std::fill(sorting_.begin(), sorting_.end(), 0);
        for (const Edge& edge : edges) ++sorting_[edge.slot >> tile_bits_];
        size_t chunks = 0;
        for (const size_t count : sorting_) chunks += (count + chunk_edges - 1) / chunk_edges;
        size_t chunk = allocate(chunks);
        rows_.push_back({uint32_t(chunk), uint32_t(chunks), uint32_t(chunks)});
        for (size_t tile = 0; tile < sorting_.size(); ++tile) {
            size_t left = std::exchange(sorting_[tile], chunk * chunk_edges);
            for (; left; left -= std::min(left, chunk_edges)) open_chunk(chunk++, tile);
        }
        for (const Edge& edge : edges) put(sorting_[edge.slot >> tile_bits_]++, edge);
    }

    // For the newest slot, which can only share a chunk with the row's last edges.
    void append(uint32_t index, Edge edge) {
        Row& row = rows_[index];
        const size_t tile = edge.slot >> tile_bits_, last = row.first + row.chunks - 1;
        for (size_t i = 0; row.chunks && tile_of_[last] == tile && i < chunk_edges; ++i) {
            if (!(chunks_[last][i] >> weight_shift)) return put(last * chunk_edges + i, edge);
        }
        if (row.chunks == row.room) {
            row.room = 2 * row.room + 1;
            const size_t from = std::exchange(row.first, allocate(row.room));
            std::copy_n(&chunks_[from], row.chunks, &chunks_[row.first]);
            std::copy_n(&tile_of_[from], row.chunks, &tile_of_[row.first]);
        }
        open_chunk(row.first + row.chunks, tile);
        put(size_t{row.first + row.chunks++} * chunk_edges, edge);
    }

    // If `scaled`, each weight is multiplied by its arrival's amount.
    template <bool scaled> void queue(const std::vector<Arrival>& arrivals) {
        size_t chunks = prefetch_chunks_ + 8;
        if (arriving_.size() < arrivals.size() + rows_ahead)
            arriving_.resize(2 * arrivals.size() + rows_ahead);
        Run* run = arriving_.data();
        for (const Arrival& arrival : arrivals) {
            const Row row = rows_[arrival.row];
            *run++ = {row.first << step_bits | arrival.step, row.chunks, arrival.amount};
            chunks += row.chunks;
        }
        if (chunks > queue_room_) {
            queue_room_ = 2 * chunks;
            queued_ = Buffer<Queued>(queue_room_ * queues_.size());
            if (scaled) amounts_ = Buffer<int32_t>(queue_room_ * queues_.size());
        }
        for (size_t tile = 0; tile < queues_.size(); ++tile) queues_[tile] = queue_of(tile);
        Queued** ends = queues_.data();
        const uint8_t* tile_of = tile_of_.data();
        for (const Run *row = arriving_.data(), *end = row + arrivals.size(); row != end; ++row) {
            const uint8_t* later = tile_of + (row[rows_ahead].first >> step_bits);
            __builtin_prefetch(later), __builtin_prefetch(later + row[rows_ahead].chunks);
            for (Run rest = *row; rest.chunks;) {
                // Up to seven chunks of one tile at a time. Eight are written, to spare a branch.
                uint64_t tiles;
                std::memcpy(&tiles, tile_of + (rest.first >> step_bits), sizeof tiles);
                const uint8_t tile = tiles;
                const uint64_t differ = (tiles ^ tile * 0x0101010101010101u) | uint64_t{1} << 56;
                const uint32_t count = std::min<uint32_t>(__builtin_ctzll(differ) / 8, rest.chunks);
                const FourQueued low = rest.first + (FourQueued{0, 1, 2, 3} << step_bits);
                const FourQueued high = low + (4 << step_bits);
                Queued* place = std::exchange(ends[tile], ends[tile] + count);
                std::memcpy(place, &low, sizeof low), std::memcpy(place + 4, &high, sizeof high);
                if (scaled) std::fill_n(&amounts_[place - queued_.data()], 8, rest.amount);
                rest.first += count << step_bits, rest.chunks -= count;
            }
        }
    }

    template <bool scaled> void scatter(size_t tile, Sum* tile_sums) const {
        const Chunk* chunks = chunks_.data();
        const size_t ahead = prefetch_chunks_, stride = layout_.stride;
        const Queued* queued = queued_.data();
        const int32_t* amounts = amounts_.data();
        const Queued *next = queue_of(tile), *end = queues_[tile];
        for (size_t i = 0; i < ahead && next + i != end; ++i)
            __builtin_prefetch(chunks + (next[i] >> step_bits));
        for (; next != end; ++next) {
            __builtin_prefetch(chunks + (next[ahead] >> step_bits));
            const Chunk& chunk = chunks[*next >> step_bits];
            Sum* sums = tile_sums + *next % (1 << step_bits) * stride;
            asm("" : "+r"(sums));  // or GCC adds the step's offset to each slot
            const Sum amount = scaled ? amounts[next - queued] : 1;
#pragma GCC unroll 8
            for (const Packed edge : chunk) sums[Place(edge)] += Sum(edge >> weight_shift) * amount;
        }
    }

    // Marks each of a tile's vectors that gets input, or all if few would be left.
    void mark_input(size_t tile, Stir* marks, size_t vectors) const {
        const int lane_bits = layout_.lane_bits;
        const Queued *next = queue_of(tile), *end = queues_[tile];
        if (size_t(end - next) > 2 * vectors) return void(std::fill_n(marks, vectors, Stir::input));
        for (const Chunk* chunks = chunks_.data(); next != end; ++next) {
            const Chunk chunk = chunks[*next >> step_bits];
#pragma GCC unroll 8
            for (const Packed edge : chunk)
                marks[(Place(edge) >> lane_bits) / Place{SumLayout::vector_rows}] = Stir::input;
        }
    }

  private:
    static constexpr size_t chunk_edges = 8, rows_ahead = 24;

    // The weight is in the high half, and the place of its sum in the low. One load gets both.
    using Place = std::make_unsigned_t<Sum>;
    using Packed = std::conditional_t<sizeof(Sum) == 2, uint32_t, uint64_t>;
    using Chunk = std::array<Packed, chunk_edges>;
    static constexpr int weight_shift = 8 * sizeof(Sum);

    struct Row {
        uint32_t first, chunks, room;
    };

    using Queued = uint32_t;  // a chunk, and the step of the window in the low bits
    static constexpr int step_bits = 5;
    typedef Queued FourQueued __attribute__((vector_size(16)));

    struct Run {
        Queued first;
        uint32_t chunks;
        int32_t amount;
    };

    Queued* queue_of(size_t tile) const { return queued_.data() + tile * queue_room_; }

    // Padding adds 0 to sums that differ, so that no addition waits for the one before.
    void open_chunk(size_t chunk, size_t tile) {
        for (size_t i = 0; i < chunk_edges; ++i) chunks_[chunk][i] = (chunk * chunk_edges + i) % 32;
        tile_of_[chunk] = tile;
    }

    void put(size_t place, Edge edge) {
        chunks_[place / chunk_edges][place % chunk_edges] =
            Packed(edge.weight) << weight_shift |
            layout_.place(edge.slot & ((1u << tile_bits_) - 1));
    }

    size_t allocate(size_t chunks) {
        if (used_ + chunks + 8 > room_) {
            if ((used_ + chunks) >> (32 - step_bits)) throw std::bad_alloc();
            room_ = std::max<size_t>(4 * (used_ + chunks), 4096);
            chunks_.grow(used_, room_, Pages::huge);
            tile_of_.grow(used_, room_, Pages::huge);
        }
        return std::exchange(used_, used_ + chunks);
    }

    int tile_bits_;
    SumLayout layout_;
    size_t prefetch_chunks_;

    std::vector<Row> rows_;
    Buffer<Chunk> chunks_{1};
    Buffer<uint8_t> tile_of_{1};
    size_t used_ = 0, room_ = 0;

    std::vector<Run> arriving_;
    Buffer<Queued> queued_{1};
    Buffer<int32_t> amounts_;  // beside queued_
    size_t queue_room_ = 0;
    std::vector<Queued*> queues_;  // the end of each tile's
    std::vector<size_t> sorting_;  // scratch, by tile
};

}  // namespace drosim
