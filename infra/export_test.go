package infra

// Footprint lets the tests compare the construct's upper bounds with real templates.
var Footprint = footprint
