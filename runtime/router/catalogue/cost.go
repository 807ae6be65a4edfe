package catalogue

import "math"

// bytesPerToken is what the o200k_base tokenizer gives on real servers' definitions; see docs/performance.md.
const bytesPerToken = 4.3

// Tokens estimates what so many bytes of tool definitions cost a model.
func Tokens(size int) int { return int(math.Ceil(float64(size) / bytesPerToken)) }
