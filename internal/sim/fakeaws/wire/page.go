package wire

import (
	"maps"
	"slices"
)

// Page returns up to size of the wanted items whose keys come after the token, in key order. The next token is the last
// key returned, so it stays valid if items are deleted. It is empty on the last page.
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
