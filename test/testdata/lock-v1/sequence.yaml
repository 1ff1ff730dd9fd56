repositories:
  acme: {url: "http://127.0.0.1:48879/charts"}
groups:
  - name: all
    releases:
      - {name: repo, chart: acme/web, version: 1.x}
      - {name: git, chart: "git+http://127.0.0.1:48879/site.git//web?ref=main"}
      - {name: local, chart: ./own}
