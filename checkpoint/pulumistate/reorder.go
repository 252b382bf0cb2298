package pulumistate

// Reordered puts each resource after the resources that it needs, if that alone makes an unsound state sound. It
// reports whether it did so.
//
// The CLI does not wait for the entries of unchanged resources, and goes on if a batch of them fails. Those resources
// stay in the base, behind later ones that depend on them.
func (s *State) Reordered() (*State, bool) {
	body := s.body()
	if checkIntegrity(body) == nil {
		return s, false
	}
	copies := map[urn][]int{}
	for i, r := range body.Resources {
		copies[r.Fields.URN] = append(copies[r.Fields.URN], i)
	}
	original := body.Resources
	visited := make([]bool, len(original))
	body.Resources = nil
	var visit func(i int)
	visit = func(i int) {
		if visited[i] {
			return
		}
		visited[i] = true
		r := original[i].Fields
		for _, provider := range copies[r.Provider.provider()] {
			if referTo(original[provider].Fields.URN, original[provider].Fields.ID) == r.Provider {
				visit(provider)
			}
		}
		for _, needed := range r.needs() {
			if candidates := copies[needed]; len(candidates) > 0 {
				visit(candidates[0])
			}
		}
		body.Resources = append(body.Resources, original[i])
	}
	for i := range original {
		visit(i)
	}
	if checkIntegrity(body) != nil {
		return s, false
	}
	return s.withBody(body), true
}
