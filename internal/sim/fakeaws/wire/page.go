package wire

import (
	"maps"
	"slices"
)

// Page returns, in the order of their keys, up to size of the wanted items that come after a token.
// The next token is the last key given, so it survives deletions. It is empty on the last page.
func Page[T any](items map[string]T, wanted func(T) bool, token string, size int) (page []T, next string) {
	var last string
	for _, key := range slices.Sorted(maps.Keys(items)) {
		if key <= token || !wanted(items[key]) {
			continue
		}
		if len(page) == size {
			return page, last
		}
		page, last = append(page, items[key]), key
	}
	return page, ""
}
