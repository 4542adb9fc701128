// Package peers checks pkid's text, times and generated values against other
// libraries. It holds only tests and fuzz targets.
package peers
