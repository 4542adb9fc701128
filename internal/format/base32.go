package format

import (
	"encoding/binary"
	"strconv"
	"strings"
)

const crockford = "0123456789ABCDEFGHJKMNPQRSTVWXYZ"

// alphabet holds the tables for Crockford's base32. I, L and O are errors, not
// other spellings of 1 and 0, so that letter case aside an ID has one text.
type alphabet struct {
	values [256]int8    // -1 for a byte that is no digit
	pairs  [1024]uint16 // the two digits of ten bits, the first in the low byte
	want   string
}

func newAlphabet(lowerOnly bool) *alphabet {
	a := &alphabet{want: "a base32 digit (0-9 or a letter other than I, L, O and U)"}
	digits, lower := crockford, strings.ToLower(crockford)
	if lowerOnly {
		digits, a.want = lower, "a base32 digit (0-9 or a lower-case letter other than i, l, o and u)"
	}
	for c := range a.values {
		a.values[c] = int8(max(strings.IndexByte(digits, byte(c)), strings.IndexByte(lower, byte(c))))
	}
	for n := range a.pairs {
		a.pairs[n] = uint16(digits[n>>5]) | uint16(digits[n&31])<<8
	}
	return a
}

// spell returns the eight digits of the low 40 bits of n, the first in the low byte.
func (a *alphabet) spell(n uint64) uint64 {
	return uint64(a.pairs[n>>30&1023]) | uint64(a.pairs[n>>20&1023])<<16 |
		uint64(a.pairs[n>>10&1023])<<32 | uint64(a.pairs[n&1023])<<48
}

// append appends the last length digits of b.
func (a *alphabet) append(dst []byte, b Bits, length int) []byte {
	if length < ulidLen {
		var all [ulidLen]byte
		a.put(&all, b)
		return append(dst, all[ulidLen-length:]...)
	}
	dst, added := extend(dst, ulidLen)
	a.put((*[ulidLen]byte)(added), b)
	return dst
}

func (a *alphabet) put(out *[ulidLen]byte, b Bits) {
	binary.LittleEndian.PutUint16(out[0:], a.pairs[b.Hi>>56])
	binary.LittleEndian.PutUint64(out[2:], a.spell(b.Hi>>16))
	binary.LittleEndian.PutUint64(out[10:], a.spell(b.Hi<<24|b.Lo>>40))
	binary.LittleEndian.PutUint64(out[18:], a.spell(b.Lo))
}

// read returns the value of four digits. One bad digit makes it negative.
func (a *alphabet) read(in string) int64 {
	return int64(a.values[in[0]])<<15 | int64(a.values[in[1]])<<10 | int64(a.values[in[2]])<<5 | int64(a.values[in[3]])
}

func (s *Spec) parseBase32(input string, from int) (Bits, error) {
	a, in := s.alphabet, input[from:]
	if len(in) != ulidLen || s.Width != 128 {
		return s.parseAnyBase32(input, from)
	}
	top := int64(a.values[in[0]])<<5 | int64(a.values[in[1]])
	high := a.read(in[2:6])<<20 | a.read(in[6:10])
	middle := a.read(in[10:14])<<20 | a.read(in[14:18])
	low := a.read(in[18:22])<<20 | a.read(in[22:26])
	if high|middle|low < 0 || uint64(top) > 0xff {
		return s.parseAnyBase32(input, from)
	}
	return Bits{uint64(top<<56 | high<<16 | middle>>24), uint64(middle<<40 | low)}, nil
}

// parseAnyBase32 reads a format of any width, and says what is wrong if it cannot.
func (s *Spec) parseAnyBase32(input string, from int) (Bits, error) {
	if len(input)-from != s.TextLen {
		return Bits{}, s.badLength(input, from, strconv.Itoa(s.TextLen))
	}
	var b Bits
	for i := from; i < len(input); i++ {
		digit := s.alphabet.values[input[i]]
		if digit < 0 {
			return Bits{}, s.badCharacter(input, i, s.alphabet.want)
		}
		b = b.Shl(5).Add(uint64(digit))
	}
	if firstBits := s.Width - 5*(s.TextLen-1); s.alphabet.values[input[from]]>>firstBits != 0 {
		return Bits{}, s.overflow(input)
	}
	return b, nil
}
