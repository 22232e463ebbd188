// Package imports holds the tests that keep imports pointing one way: mains, then use cases,
// then pure packages.
package imports
