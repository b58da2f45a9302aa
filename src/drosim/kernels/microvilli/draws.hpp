// A photoreceptor's random numbers. They depend on the seed, the cell's ID and the stream alone.
#pragma once

#include <cstdint>

#include "../common/philox.hpp"

namespace drosim {

// The top byte of Philox's second counter word. Kicks have 0 there.
enum class Stream : uint32_t { microvillus = 1, photons = 2 };

struct Draw {
    uint32_t words[4];

    // Strictly between 0 and 1.
    double uniform(int word) const { return (words[word] + 0.5) * 0x1p-32; }
};

struct CellKey {
    uint64_t seed, id;

    // `member` has 24 bits.
    Draw draw(Stream stream, uint32_t member, uint32_t number) const {
        Draw draw = {{number, static_cast<uint32_t>(stream) << 24 | member,
                      static_cast<uint32_t>(id), static_cast<uint32_t>(id >> 32)}};
        philox(draw.words, static_cast<uint32_t>(seed), seed >> 32, [](uint32_t x, uint32_t y) {
            const uint64_t product = uint64_t{x} * y;
            return WideProduct<uint32_t>{static_cast<uint32_t>(product >> 32),
                                         static_cast<uint32_t>(product)};
        });
        return draw;
    }

    Draw photon(uint64_t number) const {
        return draw(Stream::photons, number >> 32, static_cast<uint32_t>(number));
    }
};

// The photon stream word by word. It is made in batches, which the compiler can vectorise.
class PhotonWords {
  public:
    explicit PhotonWords(CellKey key) : key_(key) {}

    uint32_t operator[](uint64_t number) {
        if (number / batch != batch_number_) fill(number / batch);
        return words_[number % batch];
    }

  private:
    static constexpr uint32_t draws = 32, batch = 4 * draws;

    __attribute__((noinline)) void fill(uint64_t number) {
        batch_number_ = number;
        const CellKey key = key_;
        const uint32_t member = number * draws >> 32, first = number * draws;
        for (uint32_t i = 0; i < draws; ++i) {
            const Draw draw = key.draw(Stream::photons, member, first + i);
            for (int word = 0; word < 4; ++word) words_[word * draws + i] = draw.words[word];
        }
    }

    CellKey key_;
    uint64_t batch_number_ = ~uint64_t{0};
    uint32_t words_[batch];
};

}  // namespace drosim
