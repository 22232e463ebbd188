// Package imports holds the tests that keep imports pointing one way: from the main packages to the controllers, and
// from those to the pure packages.
package imports
