package test

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	authorizationv1 "k8s.io/api/authorization/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"
)

// documentedRoles returns the Roles of docs/rbac.md: the one to read, and the one to deploy.
func documentedRoles(t *testing.T) []rbacv1.Role {
	page, err := os.ReadFile(filepath.Join(bed.root, "docs", "rbac.md"))
	require.NoError(t, err)
	var roles []rbacv1.Role
	for _, block := range regexp.MustCompile("(?s)```yaml\n(.*?)```").FindAllSubmatch(page, -1) {
		var role rbacv1.Role
		require.NoError(t, yaml.UnmarshalStrict(block[1], &role))
		roles = append(roles, role)
	}
	require.Len(t, roles, 2)
	return roles
}

// as returns the site for a user who has these Roles in its namespace, and no other right.
func (s rolloutSite) as(user string, roles ...rbacv1.Role) rolloutSite {
	s.Helper()
	for _, role := range roles {
		role.Name += "-" + user
		_, err := bed.client.RbacV1().Roles(s.namespace).Create(s.Context(), &role, metav1.CreateOptions{})
		require.NoError(s, err)
		_, err = bed.client.RbacV1().RoleBindings(s.namespace).Create(s.Context(), &rbacv1.RoleBinding{
			ObjectMeta: metav1.ObjectMeta{Name: role.Name},
			RoleRef:    rbacv1.RoleRef{Kind: "Role", Name: role.Name},
			Subjects:   []rbacv1.Subject{{Kind: "User", Name: user}},
		}, metav1.CreateOptions{})
		require.NoError(s, err)
		s.eventually("the binding is in force", func() bool {
			review, err := bed.client.AuthorizationV1().SubjectAccessReviews().Create(s.Context(), &authorizationv1.SubjectAccessReview{
				Spec: authorizationv1.SubjectAccessReviewSpec{User: user, ResourceAttributes: &authorizationv1.ResourceAttributes{
					Namespace: s.namespace, Resource: role.Rules[0].Resources[0], Verb: role.Rules[0].Verbs[0],
				}},
			}, metav1.CreateOptions{})
			return err == nil && review.Status.Allowed
		})
	}
	return rolloutSite{s.with("HELM_KUBEASUSER=" + user)}
}

func TestRolloutWithTheDocumentedRoles(t *testing.T) {
	s, roles := rolloutsOn(newSite(t)), documentedRoles(t)
	reader, deployer := s.as("reader", roles[0]), s.as("deployer", roles...)
	cases := []rolloutCase{
		{name: "web", values: "probe: false, hook: post-install"},
		{name: "set", values: "kind: StatefulSet, hook: test", settings: "test: true"},
		{name: "daemon", values: "kind: DaemonSet, sim: {start-after: 1s}"},
		{name: "job", values: "kind: Job, spec: {ttlSecondsAfterFinished: 0}"},
		{name: "claim", values: `kind: "", objects: [` + claimObject("unused", "late") + "]", warns: "stays unbound"},
		{name: "crash", values: "tag: crash", settings: "wait: {failAfter: 1s}", fails: []string{"CrashLoopBackOff", lastLogLine}},
	}
	deployer.begin(cases).check()
	reader.begin(cases, "status").check()

	cases[5] = rolloutCase{name: "crash", values: "tag: v2"}
	s.declare(cases)
	assert.True(s, reader.ok("diff", "--drift").Changed)
	assert.Contains(s, reader.fails("up").release("crash").Error, "forbidden")
	deployer.begin(cases).check()
	deployer.ok("down", "--yes")
	assert.Empty(s, s.history("web"))
}

func TestRolloutWithFewerRights(t *testing.T) {
	s := rolloutsOn(newSite(t))
	without := func(user string, words ...string) rolloutSite {
		roles := documentedRoles(t)
		dropped := func(word string) bool { return slices.Contains(words, word) }
		for i := range roles {
			rules := roles[i].Rules
			for j := 1; j < len(rules); j++ { // the first is for stored releases
				rules[j].Resources, rules[j].Verbs = slices.DeleteFunc(rules[j].Resources, dropped), slices.DeleteFunc(rules[j].Verbs, dropped)
			}
			roles[i].Rules = slices.DeleteFunc(rules, func(r rbacv1.PolicyRule) bool { return len(r.Resources) == 0 || len(r.Verbs) == 0 })
		}
		return s.as(user, roles...)
	}
	const slow, less = "probe: false, sim: {start-after: 2s}", "no right to list"
	var runs []*rolloutRun
	start := func(user rolloutSite, cases ...rolloutCase) {
		runs = append(runs, user.begin(cases, "--fail-after", "1s"))
		runs[len(runs)-1].await(cases[0].name, "") // it has read the file, which the next run replaces
	}
	start(without("polls", "watch"),
		rolloutCase{name: "polls", values: slow},
		rolloutCase{name: "polls-crash", values: "tag: crash", fails: []string{"CrashLoopBackOff", lastLogLine}})
	start(without("gets", "watch", "list"),
		rolloutCase{name: "gets", values: slow, warns: less},
		rolloutCase{name: "gets-account", values: "pod: {serviceAccountName: absent}", warns: less, fails: []string{`"absent" not found`}})
	start(without("no-pods", "pods"),
		rolloutCase{name: "no-pods", values: slow, warns: less + " pods"},
		rolloutCase{name: "no-pods-job", values: "kind: Job, tag: fail, spec: {backoffLimit: 0}", warns: less + " pods", fails: []string{"BackoffLimitExceeded", "its pods cannot be read"}})
	start(without("no-logs", "pods/log", "events"),
		rolloutCase{name: "no-logs", values: "tag: crash", warns: less + " events", fails: []string{"CrashLoopBackOff, exit code 1", "no right to read its logs"}})
	for _, run := range runs {
		run.check()
	}
	without("blind", "deployments").begin([]rolloutCase{{name: "polls", fails: []string{"Deployment/polls: cannot be read", "forbidden"}}}, "status").check()
}
