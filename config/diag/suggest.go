package diag

import (
	"fmt"
	"strconv"
	"strings"
)

// longestWord bounds the comparison, whose cost is the product of two lengths.
const longestWord = 128

// Closest returns the candidate that word is most likely a misspelling of, or "" when none is near.
func Closest(word string, candidates []string) string {
	if len(word) > longestWord {
		return ""
	}
	typed := []rune(strings.ToLower(word))
	best, limit := "", min(3, max(1, (len(typed)+1)/3))
	for _, candidate := range candidates {
		if len(candidate) > longestWord {
			continue
		}
		known := []rune(strings.ToLower(candidate))
		if max(len(typed)-len(known), len(known)-len(typed)) > limit {
			continue
		}
		d := distance(typed, known)
		if d >= max(len(typed), len(known)) {
			continue // nothing in common
		}
		if d < limit || d == limit && (best == "" || candidate < best) {
			best, limit = candidate, d
		}
	}
	return best
}

// DidYouMean returns a hint that names the closest candidate, or "" when none is near.
func DidYouMean(word string, candidates []string) string {
	if closest := Closest(word, candidates); closest != "" {
		return fmt.Sprintf("did you mean %q?", closest)
	}
	return ""
}

// OneOf lists choices in a sentence: "a", "b" or "c". A long list is cut.
func OneOf(choices []string) string {
	const most = 30
	var quoted []string
	for _, choice := range choices[:min(most, len(choices))] {
		quoted = append(quoted, strconv.Quote(choice))
	}
	if more := len(choices) - most; more > 0 {
		quoted = append(quoted, fmt.Sprintf("%d more", more))
	}
	return Either(quoted)
}

// Either joins phrases in a sentence: a, b or c.
func Either(phrases []string) string {
	if len(phrases) < 2 {
		return strings.Join(phrases, "")
	}
	last := len(phrases) - 1
	return strings.Join(phrases[:last], ", ") + " or " + phrases[last]
}

// distance counts the insertions, deletions, replacements and swaps of neighbours that turn a into b.
func distance(a, b []rune) int {
	var rows [3][longestWord + 1]int
	for j := range len(b) + 1 {
		rows[0][j] = j
	}
	for i := 1; i <= len(a); i++ {
		row, above, twoAbove := &rows[i%3], &rows[(i+2)%3], &rows[(i+1)%3]
		row[0] = i
		for j := 1; j <= len(b); j++ {
			replace := above[j-1]
			if a[i-1] != b[j-1] {
				replace++
			}
			row[j] = min(above[j]+1, row[j-1]+1, replace)
			if i > 1 && j > 1 && a[i-1] == b[j-2] && a[i-2] == b[j-1] {
				row[j] = min(row[j], twoAbove[j-2]+1)
			}
		}
	}
	return rows[len(a)%3][len(b)]
}
