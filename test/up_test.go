package test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/helm-sequence/helm-sequence/pkg/event"
)

func TestSecondUpChangesNothing(t *testing.T) {
	onBothHelms(t, func(s *site) {
		s.releases("{name: web, chart: ./app}")
		first := s.ok("up")
		require.True(s, first.Changed)
		require.Equal(s, event.Install, first.release("web").Action)

		second := s.ok("up", "--detailed-exitcode")
		require.Contains(s, second.stdout, `"changed": false`)
		require.Zero(s, second.code)
		require.Empty(s, second.stderr)
		require.Equal(s, event.None, second.release("web").Action)
		require.Equal(s, []string{"deployed"}, s.history("web"))
	})
}
