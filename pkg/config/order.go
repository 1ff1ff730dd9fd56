package config

import (
	"maps"
	"slices"
	"strings"
)

// placed is a release with what it must follow inside its own group.
type placed struct {
	*Release
	group int
	after []string
	step  int
	state int
}

const (
	visiting = iota + 1
	visited
)

// checkOrder reports faults in ids and needs, and returns each release's place by id.
func (f *File) checkOrder(p *Problems) map[string]*placed {
	byID := map[string]*placed{}
	var all []*placed
	for g, group := range f.Groups {
		var previous []string
		for i := range group.Releases {
			release := &placed{Release: &group.Releases[i], group: g, after: previous}
			if first := byID[release.id()]; first != nil {
				if release.id() != "" {
					p.Add(release.At, "the id %q is already used at %s; give one of them another id", release.id(), first.At)
				}
				continue
			}
			byID[release.id()] = release
			all = append(all, release)
			if group.Sequenced == On {
				previous = []string{release.id()}
			}
		}
	}
	ids := slices.Sorted(maps.Keys(byID))
	for _, release := range all {
		for _, id := range release.Needs {
			switch needed := byID[id]; {
			case needed == nil && len(*p) > maxSuggestions:
				p.Add(release.Where("needs"), "%s needs %q, which is no release's id", release.id(), id)
			case needed == nil && slices.ContainsFunc(f.Groups, func(group Group) bool { return group.Name == id }):
				p.Add(release.Where("needs"), "%s needs %q, which is a group; needs takes ids of releases, and a group already waits for those before it", release.id(), id)
			case needed == nil:
				p.Add(release.Where("needs"), "%s needs %q, which is no release's id%s", release.id(), id, suggest(id, ids))
			case needed.group > release.group:
				p.Add(release.Where("needs"), "%s needs %s, which is in the later group %q; move one of them", release.id(), id, f.Groups[needed.group].Name)
			case needed.group == release.group:
				release.after = append(slices.Clip(release.after), id)
			}
		}
	}
	for _, release := range all {
		release.visit(byID, nil, p)
	}
	return byID
}

func (r *placed) visit(byID map[string]*placed, trail []string, p *Problems) {
	trail = append(trail, r.id())
	switch r.state {
	case visiting:
		cycle := strings.Join(trail[slices.Index(trail, r.id()):], " → ")
		p.Add(r.Where("needs"), "these releases wait for each other: %s; drop one of the needs, or reorder the sequenced group", cycle)
	case 0:
		r.state = visiting
		for _, id := range r.after {
			byID[id].visit(byID, trail, p)
			r.step = max(r.step, byID[id].step+1)
		}
		r.state = visited
	}
}
