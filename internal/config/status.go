package config

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// Match reports whether code is in the set. The empty set matches any 2xx.
func (s Statuses) Match(code int) bool {
	if len(s) == 0 {
		return code >= 200 && code <= 299
	}
	return slices.ContainsFunc(s, func(r StatusRange) bool { return code >= r.From && code <= r.To })
}

// String formats the set as a config would write it: 200,301-308,4xx. The empty set is 2xx.
func (s Statuses) String() string {
	if len(s) == 0 {
		return "2xx"
	}
	parts := make([]string, len(s))
	for i, r := range s {
		switch {
		case r.From == r.To:
			parts[i] = strconv.Itoa(r.From)
		case r.From%100 == 0 && r.To == r.From+99:
			parts[i] = strconv.Itoa(r.From/100) + "xx"
		default:
			parts[i] = strconv.Itoa(r.From) + "-" + strconv.Itoa(r.To)
		}
	}
	return strings.Join(parts, ",")
}

// MarshalText writes what String returns.
func (s Statuses) MarshalText() ([]byte, error) { return []byte(s.String()), nil }

// UnmarshalText reads codes, ranges such as 200-308 and classes such as 2xx, with commas between them.
func (s *Statuses) UnmarshalText(data []byte) error {
	var set Statuses
	for part := range strings.SplitSeq(string(data), ",") {
		part = strings.TrimSpace(part)
		from, to, isRange := strings.Cut(part, "-")
		if class, isClass := strings.CutSuffix(strings.ToLower(part), "xx"); isClass {
			from, to = class+"00", class+"99"
		} else if !isRange {
			to = from
		}
		r := StatusRange{statusCode(from), statusCode(to)}
		if r.From == 0 || r.To == 0 {
			return fmt.Errorf("%s is not an HTTP status; write a code from 100 to 599, a range such as 200-308, or 2xx", quote(part))
		}
		if r.From > r.To {
			return fmt.Errorf("the range %d-%d is backwards; write %[2]d-%[1]d", r.From, r.To)
		}
		set = append(set, r)
	}
	*s = set
	return nil
}

// statusCode parses an HTTP status code. It returns 0 if the text is not a code from 100 to 599.
func statusCode(text string) int {
	text = strings.TrimSpace(text)
	if code, err := strconv.Atoi(text); err == nil && len(text) == 3 && code >= 100 && code <= 599 {
		return code
	}
	return 0
}
