# Policy engines and scanners hang a report under each object that they check. A target that runs them makes its own.
rules:
  # Kyverno writes its results in one of these two formats, owned by the object that it checked.
  - kind: "*PolicyReport.wgpolicyk8s.io"
    source: https://github.com/kyverno/kyverno/blob/v1.19.0/pkg/controllers/report/aggregate/controller.go
    moves: never
  - kind: "*.openreports.io"
    source: https://github.com/kyverno/kyverno/blob/v1.19.0/pkg/utils/report/new.go
    moves: never

  # Kyverno's interim results, which it merges into those reports.
  - kind: "*EphemeralReport.reports.kyverno.io"
    source: https://github.com/kyverno/kyverno/blob/v1.19.0/pkg/utils/report/new.go
    moves: never

  # The same in older releases: the admission and background scan reports.
  - kind: "*Report.kyverno.io"
    source: https://github.com/kyverno/kyverno/blob/v1.11.0/pkg/utils/report/new.go
    moves: never

  # Trivy audits ConfigMaps too, such as those of a ClusterResourceSet.
  - kind: ConfigAuditReport.aquasecurity.github.io
    source: https://github.com/aquasecurity/trivy-operator/blob/v0.32.0/pkg/configauditreport/controller/resource.go
    moves: never
