package gormtype

// keySet tells a new key from one that it has seen. Keys that only rise, as most
// generators' do, cannot repeat, so it hashes nothing until one falls.
type keySet struct {
	rising []key
	hashed map[key]struct{}
}

// add reports whether k is new.
func (s *keySet) add(k key) bool {
	if s.hashed == nil {
		if n := len(s.rising); n == 0 || s.rising[n-1].field == k.field && s.rising[n-1].bits.Compare(k.bits) < 0 {
			s.rising = append(s.rising, k)
			return true
		}
		s.hashed = make(map[key]struct{}, cap(s.rising))
		for _, earlier := range s.rising {
			s.hashed[earlier] = struct{}{}
		}
	}
	before := len(s.hashed)
	s.hashed[k] = struct{}{}
	return len(s.hashed) > before
}
