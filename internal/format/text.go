package format

import "unsafe"

// Text is a way to spell an ID.
type Text uint8

// The spellings.
const (
	Decimal     Text = iota + 1
	Hex              // 24 digits, as an ObjectID
	UUID             // 8-4-4-4-12
	Base32           // Crockford's; written in upper case, read in either
	Base32Lower      // Crockford's; lower case only, as a TypeID
)

const (
	hexLen  = 24
	uuidLen = 36
	ulidLen = 26
)

func (s *Spec) defineText() {
	switch s.Text {
	case Decimal:
		s.Size = 8
		s.TextLen = len(appendDecimal(nil, Ones(min(s.Width, 63))))
		if s.Signed {
			s.TextLen++
		}
	case Hex:
		s.TextLen = hexLen
	case UUID:
		s.TextLen = uuidLen
	case Base32, Base32Lower:
		s.TextLen = (s.Width + 4) / 5
		s.alphabet = newAlphabet(s.Text == Base32Lower)
	}
}

// AppendText appends the text form of b.
func (s *Spec) AppendText(dst []byte, b Bits) []byte {
	switch s.Text {
	case UUID:
		return AppendUUID(dst, b)
	case Hex:
		return appendHex(dst, b)
	case Decimal:
		return appendDecimal(dst, b)
	}
	return s.alphabet.append(dst, b, s.TextLen)
}

// String returns the text form of b.
func (s *Spec) String(b Bits) string {
	return AsString(s.AppendText(make([]byte, 0, s.TextLen), b))
}

// UUIDString spells any 128 bits as a UUID.
func UUIDString(b Bits) string { return AsString(AppendUUID(make([]byte, 0, uuidLen), b)) }

// AsString returns text as a string without a copy. The bytes must not change
// while the string is in use.
func AsString(text []byte) string { return unsafe.String(unsafe.SliceData(text), len(text)) }

// Parse reads the text form that starts at input[from]. Errors quote all of
// input and count positions from its start.
func (s *Spec) Parse(input string, from int) (Bits, error) {
	switch s.Text {
	case UUID:
		return s.ParseUUID(input, from)
	case Hex:
		return s.parseHex(input, from)
	case Decimal:
		return s.parseDecimal(input, from)
	}
	return s.parseBase32(input, from)
}
