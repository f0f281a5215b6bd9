# Scenarios and checks of the official conformance suite that do not apply to this server.
server:
  # They warn that there is no session. The endpoint is stateless, so that any replica can answer.
  - server-sse-multiple-streams:server-sse-multiple-streams-session
  - server-sse-polling:server-sse-polling-session
  # Optional features that are not offered.
  - completion-complete
  - logging-set-level
  - resources-subscribe
  - resources-unsubscribe
  - tasks-capability-negotiation
  - tasks-dispatch-and-envelope
  - tasks-lifecycle
  - tasks-mrtr-composition
  - tasks-mrtr-input
  - tasks-request-headers
  - tasks-request-state-removal
  - tasks-required-task-error
  - tasks-wire-fields
  # They call the suite's own fixture tools, prompts and resources, and there are only two tools.
  - elicitation-sep1034-defaults
  - elicitation-sep1330-enums
  - http-custom-header-server-validation
  - input-required-result-basic-elicitation
  - input-required-result-basic-list-roots
  - input-required-result-basic-sampling
  - input-required-result-capability-check
  - input-required-result-ignore-extra-params
  - input-required-result-missing-input-response
  - input-required-result-multi-round
  - input-required-result-multiple-input-requests
  - input-required-result-non-tool-request
  - input-required-result-request-state
  - input-required-result-result-type
  - input-required-result-tampered-state
  - json-schema-2020-12
  - prompts-get-embedded-resource
  - prompts-get-simple
  - prompts-get-with-args
  - prompts-get-with-image
  - resources-read-binary
  - resources-read-text
  - resources-templates-read
  - tools-call-audio
  - tools-call-elicitation
  - tools-call-embedded-resource
  - tools-call-error
  - tools-call-image
  - tools-call-mixed-content
  - tools-call-sampling
  - tools-call-simple-text
  - tools-call-with-logging
  - tools-call-with-progress
  # The checks of this scenario that need such a fixture. Its others pass.
  - server-stateless:sep-2575-server-rejects-undeclared-capability
  - server-stateless:sep-2575-missing-capability-http-400
  - server-stateless:sep-2575-http-server-no-independent-requests-on-stream
  - server-stateless:sep-2575-server-no-log-without-loglevel
