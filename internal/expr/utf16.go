package expr

import "unicode/utf16"

// Pinot counts the characters of a text in UTF-16 units, so those beyond the basic plane count twice.

// textLength returns the number of units in s.
func textLength(s string) (units int64) {
	for _, r := range s {
		units += int64(utf16.RuneLen(r))
	}
	return units
}

// byteOffset returns where in s a number of units end, without splitting a character.
func byteOffset(s string, units int64) int {
	for at, r := range s {
		if units <= 0 {
			return at
		}
		units -= int64(utf16.RuneLen(r))
	}
	return len(s)
}
