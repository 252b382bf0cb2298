# internal/client is generated from this file: after a change, run `go generate ./internal/client`.
openapi: 3.0.3
info:
  title: Statekeep
  version: "1"
  description: |
    The API behind the `statekeep` commands that talk to a server. It serves Pulumi and Terraform stacks alike.
    Answers may gain members, so ignore those that you do not know.
  license: {name: Apache-2.0}
servers:
  - url: /api/statekeep
security:
  - token: []

paths:
  /v1:
    get:
      operationId: identify
      summary: Say that this is a Statekeep
      security: []
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Identity"}}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/openapi.yaml:
    get:
      operationId: describe
      summary: Return this file
      security: []
      responses:
        "200": {description: OK, content: {application/yaml: {}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/stacks:
    get:
      operationId: listStacks
      summary: List stacks in the order of their names
      parameters:
        - $ref: "#/components/parameters/pattern"
        - $ref: "#/components/parameters/after"
        - {name: limit, in: query, schema: {type: integer}, description: "The most stacks to look at for this page, up to 500"}
        - {name: deleted, in: query, schema: {type: boolean}, description: "List deleted stacks instead, in one page"}
        - {name: tool, in: query, schema: {type: string}, description: "pulumi or terraform"}
        - {name: tag, in: query, schema: {type: array, items: {type: string}}, description: "KEY=VALUE, or KEY for any value. All must match"}
        - {name: status, in: query, schema: {type: array, items: {type: string}}, description: "Any of held, flagged, in-doubt, frozen, locked, protected and empty"}
        - {name: olderThan, in: query, schema: {type: integer}, description: "Seconds since the newest version, or without one, since the creation"}
        - {name: newerThan, in: query, schema: {type: integer}, description: "As olderThan"}
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/StackList"}}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/locks:
    get:
      operationId: listLocks
      summary: List the stacks that are locked, in one page
      parameters:
        - $ref: "#/components/parameters/pattern"
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/StackList"}}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/search:
    get:
      operationId: search
      x-go-name: SearchPage
      summary: Find resources in the current states of a page of stacks
      parameters:
        - {name: text, in: query, required: true, schema: {type: string}, description: "Part of an ID, name, type or address, or of a value that is not masked"}
        - $ref: "#/components/parameters/pattern"
        - $ref: "#/components/parameters/after"
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Found"}}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/stacks/{org}/{project}/{stack}:
    parameters:
      - $ref: "#/components/parameters/org"
      - $ref: "#/components/parameters/project"
      - $ref: "#/components/parameters/stack"
    get:
      operationId: getStack
      summary: Return a stack
      responses:
        "200": {$ref: "#/components/responses/Stack"}
        default: {$ref: "#/components/responses/Error"}
    post:
      operationId: createStack
      summary: Make a stack without a state
      description: >
        It goes through a rule of the kind require-create. A maintainer can take the address of a Terraform stack that
        was renamed, or purged while it had resources.
      parameters:
        - {name: tool, in: query, schema: {type: string}, description: "pulumi, or by default terraform"}
      responses:
        "200": {$ref: "#/components/responses/Stack"}
        default: {$ref: "#/components/responses/Error"}
    delete:
      operationId: deleteStack
      summary: Delete a stack, and keep its history for an undelete
      description: It answers 409 if the stack is locked or has cloud resources. A writer may delete only an empty stack.
      parameters:
        - {name: force, in: query, schema: {type: boolean}, description: "Delete it although it has cloud resources"}
        - {name: dryRun, in: query, schema: {type: boolean}, description: "Only say whether it would be refused"}
      responses:
        "200": {$ref: "#/components/responses/Stack"}
        default: {$ref: "#/components/responses/Error"}
  /v1/stacks/{org}/{project}/{stack}/rename:
    parameters:
      - $ref: "#/components/parameters/org"
      - $ref: "#/components/parameters/project"
      - $ref: "#/components/parameters/stack"
    post:
      operationId: renameStack
      summary: Give a stack another name
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/RenameRequest"}}}}
      responses:
        "200": {$ref: "#/components/responses/Stack"}
        default: {$ref: "#/components/responses/Error"}
  /v1/stacks/{org}/{project}/{stack}/dependents:
    parameters:
      - $ref: "#/components/parameters/org"
      - $ref: "#/components/parameters/project"
      - $ref: "#/components/parameters/stack"
    get:
      operationId: dependents
      summary: List the stacks whose newest versions reference this name, which no stack need have
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Dependents"}}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/stacks/{org}/{project}/{stack}/impact:
    parameters:
      - $ref: "#/components/parameters/org"
      - $ref: "#/components/parameters/project"
      - $ref: "#/components/parameters/stack"
    get:
      operationId: impact
      x-go-name: GetImpact
      summary: Say what a rename or a deletion would affect
      parameters:
        - {name: to, in: query, schema: {type: string}, description: "The new name. Without it, the stack would be deleted"}
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Impact"}}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/stacks/{org}/{project}/{stack}/lock:
    parameters:
      - $ref: "#/components/parameters/org"
      - $ref: "#/components/parameters/project"
      - $ref: "#/components/parameters/stack"
    get:
      operationId: lockStatus
      summary: Say whether a run could have the stack's lock now
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/LockStatus"}}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/stacks/{org}/{project}/{stack}/versions:
    parameters:
      - $ref: "#/components/parameters/org"
      - $ref: "#/components/parameters/project"
      - $ref: "#/components/parameters/stack"
    get:
      operationId: history
      x-go-name: ListVersions
      summary: List versions and refused writes, the newest first
      parameters:
        - {name: skip, in: query, schema: {type: integer, minimum: 0}, description: "Versions to pass over"}
        - {name: limit, in: query, schema: {type: integer, minimum: 0}, description: "Versions to return, or 0 for all"}
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/History"}}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/stacks/{org}/{project}/{stack}/diff:
    parameters:
      - $ref: "#/components/parameters/org"
      - $ref: "#/components/parameters/project"
      - $ref: "#/components/parameters/stack"
    get:
      operationId: diff
      x-go-name: CompareVersions
      summary: Compare two versions
      parameters:
        - {name: from, in: query, required: true, schema: {type: integer, minimum: 0}, description: "For Pulumi, 0 is the state of the new stack"}
        - {name: to, in: query, schema: {type: integer, minimum: 1}, description: "By default the newest"}
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Comparison"}}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/stacks/{org}/{project}/{stack}/blame:
    parameters:
      - $ref: "#/components/parameters/org"
      - $ref: "#/components/parameters/project"
      - $ref: "#/components/parameters/stack"
    get:
      operationId: blame
      x-go-name: BlamePage
      summary: List a page of the versions that touched a resource, the newest first
      parameters:
        - {name: resource, in: query, required: true, schema: {type: string}, description: "An address, a name or an ID"}
        - {name: from, in: query, schema: {type: integer, minimum: 1}, description: "The next of the page before"}
        - {name: formerAddress, in: query, schema: {type: array, items: {type: string}}, description: "The formerAddresses of the page before"}
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Blame"}}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/stacks/{org}/{project}/{stack}/state:
    parameters:
      - $ref: "#/components/parameters/org"
      - $ref: "#/components/parameters/project"
      - $ref: "#/components/parameters/stack"
    get:
      operationId: export
      x-go-name: GetState
      summary: Return a state, by default the current one
      parameters:
        - {name: version, in: query, schema: {type: integer, minimum: 1}, description: "Return this version"}
        - {name: refused, in: query, schema: {type: string}, description: "Return the refused write with this ID"}
      responses:
        "200": {description: The state in its tool's own format, content: {application/json: {schema: {type: object}}}}
        default: {$ref: "#/components/responses/Error"}
    post:
      operationId: import
      summary: Make a file the next version
      description: >
        The file is a Terraform state, a Pulumi export or the checkpoint of a DIY backend. It may be gzip or zstd, and
        UTF-8, or UTF-16 with its BOM. A Terraform stack is created if need be.
      requestBody:
        required: true
        content: {"*/*": {}}
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Committed"}}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/stacks/{org}/{project}/{stack}/history:
    parameters:
      - $ref: "#/components/parameters/org"
      - $ref: "#/components/parameters/project"
      - $ref: "#/components/parameters/stack"
      - {name: Statekeep-Passphrase, in: header, schema: {type: string}, description: "What service secrets travel under, percent-encoded"}
    get:
      operationId: exportHistory
      x-go-name: GetHistoryFile
      summary: Return every version as one file
      description: docs/internals/storage-format.md gives its layout. A stack that is being written is refused.
      responses:
        "200": {description: OK, content: {application/x-ndjson: {}}}
        default: {$ref: "#/components/responses/Error"}
    post:
      operationId: importHistory
      x-go-name: PostHistoryFile
      summary: Make a stack of such a file, or add what is new to one that an earlier file made
      parameters:
        - {name: dryRun, in: query, schema: {type: boolean}, description: "Read and check the file, and store nothing"}
      requestBody:
        required: true
        content: {"*/*": {}}
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/ImportedHistory"}}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/adoptions:
    get:
      operationId: listAdopted
      summary: List the stacks that came from other backends
      description: >
        A stack is listed for its oldest version and for its newest, where those were adopted.
        By this list, `statekeep adopt` knows a stack that has been renamed or deleted since.
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/AdoptedList"}}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/stacks/{org}/{project}/{stack}/adoption/plan:
    parameters:
      - $ref: "#/components/parameters/org"
      - $ref: "#/components/parameters/project"
      - $ref: "#/components/parameters/stack"
    post:
      operationId: planAdoption
      summary: Say which entries of a history the stack lacks
      description: The body is the first line of a history file.
      requestBody:
        required: true
        content: {"*/*": {}}
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/AdoptionPlan"}}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/stacks/{org}/{project}/{stack}/adoption:
    parameters:
      - $ref: "#/components/parameters/org"
      - $ref: "#/components/parameters/project"
      - $ref: "#/components/parameters/stack"
    post:
      operationId: adopt
      x-go-name: PostAdoption
      summary: Take in a history file that `statekeep adopt` has made of another backend's stack
      parameters:
        - {name: Statekeep-Passphrase, in: header, schema: {type: string}, description: "What service secrets travel under, percent-encoded"}
        - {name: dryRun, in: query, schema: {type: boolean}, description: "Read and check the file, and store nothing"}
      requestBody:
        required: true
        content: {"*/*": {}}
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Adoption"}}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/stacks/{org}/{project}/{stack}/rollback:
    parameters:
      - $ref: "#/components/parameters/org"
      - $ref: "#/components/parameters/project"
      - $ref: "#/components/parameters/stack"
    get:
      operationId: planRollback
      x-go-name: GetRollbackPlan
      summary: Say what a rollback would do
      parameters:
        - {name: to, in: query, required: true, schema: {type: integer, minimum: 1}, description: "The version to go back to"}
        - {name: onlyMissing, in: query, schema: {type: boolean}, description: "Put back only what is missing"}
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/RollbackPlan"}}}}
        default: {$ref: "#/components/responses/Error"}
    post:
      operationId: rollback
      x-go-name: PostRollback
      summary: Carry out a plan
      description: >
        It answers 409 if the stack is locked, has moved since the plan, or would stay as it is.
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/RollbackRequest"}}}
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Committed"}}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/names/accept:
    post:
      operationId: acceptNames
      summary: End the doubt about the names of a pattern that the store does not know
      parameters:
        - $ref: "#/components/parameters/pattern"
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/AcceptedNames"}}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/stacks/{org}/{project}/{stack}/accept:
    parameters:
      - $ref: "#/components/parameters/org"
      - $ref: "#/components/parameters/project"
      - $ref: "#/components/parameters/stack"
    post:
      operationId: accept
      x-go-name: LiftHolds
      summary: Lift the holds, if there are any
      parameters:
        - {name: restoredOnly, in: query, schema: {type: boolean}, description: "Lift only the hold of doubt"}
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Accepted"}}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/stacks/{org}/{project}/{stack}/freeze:
    parameters:
      - $ref: "#/components/parameters/org"
      - $ref: "#/components/parameters/project"
      - $ref: "#/components/parameters/stack"
    put:
      operationId: freeze
      x-go-name: PutFreeze
      summary: Stop all changes other than a rollback
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/FreezeRequest"}}}
      responses:
        "200": {$ref: "#/components/responses/Stack"}
        default: {$ref: "#/components/responses/Error"}
    delete:
      operationId: unfreeze
      summary: End the stack's own freeze, if it has one
      description: It answers 412 if only a standing rule freezes the stack.
      responses:
        "200": {$ref: "#/components/responses/Stack"}
        default: {$ref: "#/components/responses/Error"}
  /v1/stacks/{org}/{project}/{stack}/tags:
    parameters:
      - $ref: "#/components/parameters/org"
      - $ref: "#/components/parameters/project"
      - $ref: "#/components/parameters/stack"
    patch:
      operationId: editTags
      summary: Set some tags and remove others
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/TagEdit"}}}
      responses:
        "200": {$ref: "#/components/responses/Stack"}
        default: {$ref: "#/components/responses/Error"}
  /v1/stacks/{org}/{project}/{stack}/protection:
    parameters:
      - $ref: "#/components/parameters/org"
      - $ref: "#/components/parameters/project"
      - $ref: "#/components/parameters/stack"
    put:
      operationId: protect
      summary: Refuse to delete the stack
      responses:
        "200": {$ref: "#/components/responses/Stack"}
        default: {$ref: "#/components/responses/Error"}
    delete:
      operationId: unprotect
      summary: Let the stack be deleted
      description: It answers 412 if only a standing rule protects the stack.
      responses:
        "200": {$ref: "#/components/responses/Stack"}
        default: {$ref: "#/components/responses/Error"}
  /v1/stacks/{org}/{project}/{stack}/pins/{version}:
    parameters:
      - $ref: "#/components/parameters/org"
      - $ref: "#/components/parameters/project"
      - $ref: "#/components/parameters/stack"
      - {name: version, in: path, required: true, schema: {type: integer, minimum: 1}}
    put:
      operationId: pin
      summary: Keep a version whatever the retention
      responses:
        "200": {$ref: "#/components/responses/Stack"}
        default: {$ref: "#/components/responses/Error"}
    delete:
      operationId: unpin
      summary: Leave a version to retention
      responses:
        "200": {$ref: "#/components/responses/Stack"}
        default: {$ref: "#/components/responses/Error"}
  /v1/stacks/{org}/{project}/{stack}/unlock:
    parameters:
      - $ref: "#/components/parameters/org"
      - $ref: "#/components/parameters/project"
      - $ref: "#/components/parameters/stack"
    post:
      operationId: unlock
      summary: Break the lock, if there is one
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/UnlockRequest"}}}
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Unlocked"}}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/stacks/{org}/{project}/{stack}/undelete:
    parameters:
      - $ref: "#/components/parameters/org"
      - $ref: "#/components/parameters/project"
      - $ref: "#/components/parameters/stack"
    post:
      operationId: undelete
      summary: Bring a deleted stack back
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/DeletedRequest"}}}
      responses:
        "200": {$ref: "#/components/responses/Stack"}
        default: {$ref: "#/components/responses/Error"}
  /v1/stacks/{org}/{project}/{stack}/purge:
    parameters:
      - $ref: "#/components/parameters/org"
      - $ref: "#/components/parameters/project"
      - $ref: "#/components/parameters/stack"
    post:
      operationId: purge
      summary: Destroy the history and keys of a deleted stack
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/DeletedRequest"}}}
      responses:
        "200": {$ref: "#/components/responses/Stack"}
        default: {$ref: "#/components/responses/Error"}
  /v1/tokens:
    get:
      operationId: listTokens
      x-go-name: Tokens
      summary: List the tokens that the caller may revoke
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/TokenList"}}}}
        default: {$ref: "#/components/responses/Error"}
    post:
      operationId: createToken
      summary: Make a token with one grant
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/TokenRequest"}}}}
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Token"}}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/tokens/{name}:
    parameters:
      - $ref: "#/components/parameters/name"
    delete:
      operationId: revokeToken
      summary: End a token, and the leases of its updates
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Revoked"}}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/tokens/{name}/rotate:
    parameters:
      - $ref: "#/components/parameters/name"
    post:
      operationId: rotateToken
      summary: Give a token a new secret, under the same name and grants
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/RotateRequest"}}}}
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Rotated"}}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/resume:
    post:
      operationId: resumeTokens
      summary: End the suspension of tokens and trust rules
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/ResumeRequest"}}}}
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Resumed"}}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/rules:
    get:
      operationId: listRules
      x-go-name: Rules
      summary: List the standing rules that bear on stacks which the caller may see
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/RuleList"}}}}
        default: {$ref: "#/components/responses/Error"}
    put:
      operationId: setRule
      summary: Set a rule for the stacks of a pattern, and for those to come
      description: It replaces a rule of the same kind on the same pattern.
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/Rule"}}}}
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Rule"}}}}
        default: {$ref: "#/components/responses/Error"}
    delete:
      operationId: removeRule
      summary: Remove the rule of a kind that has exactly that pattern
      parameters:
        - {name: kind, in: query, required: true, schema: {type: string}}
        - {name: "on", in: query, required: true, schema: {type: string}}
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Rule"}}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/retention/plan:
    post:
      operationId: planRetention
      summary: Say what stacks would lose at once if a rule of the kind retain were set or removed
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/RetentionRequest"}}}}
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/RetentionPlan"}}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/grants:
    get:
      operationId: listGrants
      x-go-name: Grants
      summary: List the grants that the caller is admin of
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/GrantList"}}}}
        default: {$ref: "#/components/responses/Error"}
    post:
      operationId: addGrant
      summary: Add a grant, unless it is there
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/Grant"}}}}
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Grant"}}}}
        default: {$ref: "#/components/responses/Error"}
    delete:
      operationId: removeGrant
      x-go-name: DeleteGrant
      summary: Remove a grant, as it was given
      parameters:
        - {name: subject, in: query, required: true, schema: {type: string}}
        - {name: role, in: query, required: true, schema: {type: string}}
        - {name: "on", in: query, required: true, schema: {type: string}}
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/RemovedGrant"}}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/trust:
    get:
      operationId: listTrust
      x-go-name: Trusts
      summary: List the trust rules that the caller is admin of
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/TrustList"}}}}
        default: {$ref: "#/components/responses/Error"}
    post:
      operationId: addTrust
      summary: Give a role to the CI jobs whose OIDC tokens match
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/TrustRequest"}}}}
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Trust"}}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/trust/{name}:
    parameters:
      - $ref: "#/components/parameters/name"
    delete:
      operationId: removeTrust
      summary: Remove a trust rule, and end the jobs that only it let in
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Revoked"}}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/webhooks:
    get:
      operationId: listWebhooks
      x-go-name: Webhooks
      summary: List the webhooks that the caller is admin of
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/WebhookList"}}}}
        default: {$ref: "#/components/responses/Error"}
    post:
      operationId: addWebhook
      summary: Add a webhook
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/WebhookRequest"}}}}
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Webhook"}}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/webhooks/{name}:
    parameters:
      - $ref: "#/components/parameters/name"
    delete:
      operationId: removeWebhook
      summary: Remove a webhook
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Named"}}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/webhooks/{name}/pause:
    parameters:
      - $ref: "#/components/parameters/name"
    put:
      operationId: pauseWebhook
      summary: Keep a webhook from hearing of events
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Named"}}}}
        default: {$ref: "#/components/responses/Error"}
    delete:
      operationId: resumeWebhook
      summary: Let a webhook send again
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Named"}}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/webhooks/{name}/test:
    parameters:
      - $ref: "#/components/parameters/name"
    post:
      operationId: testWebhook
      summary: Queue a ping
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Named"}}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/doctor:
    get:
      operationId: examine
      summary: Say what would lose data or stop a recovery, and how backups and drills stand
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Diagnosis"}}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/audit:
    get:
      operationId: readAudit
      summary: Return a page of the audit log, the newest first
      parameters:
        - $ref: "#/components/parameters/pattern"
        - $ref: "#/components/parameters/after"
        - {name: user, in: query, schema: {type: string}}
        - {name: token, in: query, schema: {type: string}, description: "A token's name"}
        - {name: action, in: query, schema: {type: string}, description: "A whole one, or the part before or after its dot"}
        - {name: since, in: query, schema: {type: string, format: date-time}, description: "The first time to include"}
        - {name: until, in: query, schema: {type: string, format: date-time}, description: "The first time to leave out"}
        - {name: limit, in: query, schema: {type: integer}, description: "At most 1000, which is also the default"}
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/AuditPage"}}}}
        default: {$ref: "#/components/responses/Error"}

components:
  securitySchemes:
    token: {type: apiKey, in: header, name: Authorization, description: 'The word "token", a space and the token'}

  parameters:
    org: {name: org, in: path, required: true, schema: {type: string}}
    project: {name: project, in: path, required: true, schema: {type: string}}
    stack: {name: stack, in: path, required: true, schema: {type: string}}
    name: {name: name, in: path, required: true, schema: {type: string}}
    pattern: {name: pattern, in: query, schema: {type: string}, description: "org/project/stack, with * for any text within a part"}
    after: {name: after, in: query, schema: {type: string}, description: "The next of the page before"}

  responses:
    Stack:
      description: The stack as it is now
      content: {application/json: {schema: {$ref: "#/components/schemas/Stack"}}}
    Error:
      description: >
        401 is a token that is not valid, 403 a role that is too low, and 429 too many 401s from one address.
        404 is only for what never existed, and 410 for what was deleted. 409 is a lock or another conflict, and 412 a
        hold, a freeze or protection. 500 names damage in the store, and 503 is worth a retry.
      content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}}

  schemas:
    Error:
      type: object
      required: [code, message]
      properties:
        code: {type: integer}
        message: {type: string}
    Identity:
      type: object
      required: [product]
      properties:
        product: {type: string, description: "Always statekeep"}
    Stack:
      type: object
      required: [id, name, tool, version, resources]
      properties:
        id: {type: string}
        name: {type: string, description: "org/project/stack"}
        tool: {type: string, enum: [pulumi, terraform]}
        version: {type: integer, description: "The newest, or 0"}
        resources: {type: integer}
        encrypted: {type: boolean, description: "Its client encrypted the state, so resources says nothing"}
        updatedAt: {type: string, format: date-time}
        deletedAt: {type: string, format: date-time}
        tags: {type: object, additionalProperties: {type: string}}
        pins: {type: array, items: {type: integer}}
        protected: {type: boolean, description: "On its own, or by a standing rule"}
        lock: {$ref: "#/components/schemas/Lock"}
        hold: {$ref: "#/components/schemas/Alarm"}
        flagged: {$ref: "#/components/schemas/Alarm"}
        collision: {$ref: "#/components/schemas/Collision"}
        doubt: {$ref: "#/components/schemas/Doubt"}
        restored: {$ref: "#/components/schemas/Restored"}
        interrupted: {$ref: "#/components/schemas/Interrupted"}
        freeze: {$ref: "#/components/schemas/Freeze"}
    Lock:
      type: object
      required: [id, operation, user, address, takenAt, heartbeatAt]
      properties:
        id: {type: string}
        operation: {type: string}
        who: {type: string, description: "As Terraform gave it"}
        user: {type: string}
        address: {type: string}
        takenAt: {type: string, format: date-time}
        heartbeatAt: {type: string, format: date-time}
    Alarm:
      type: object
      description: A loss that the guard found suspect. It stops deployments as a stack's hold, and not as its flagged
      required: [goodVersion, badVersion, dropped, of, since, message]
      properties:
        goodVersion: {type: integer, x-go-name: Good}
        badVersion: {type: integer, x-go-name: Bad}
        dropped: {type: integer}
        of: {type: integer}
        from: {type: string, description: "The account, subscription, project, region or provider that had the resources"}
        to: {type: string, description: "Where their replacements are"}
        since: {type: string, format: date-time}
        message: {type: string}
    Collision:
      type: object
      description: A write without a lock would have overwritten another run's work, and the stack is held for that
      required: [refused, since, message]
      properties:
        refused: {type: string, description: "The ID of the write, which is kept aside"}
        since: {type: string, format: date-time}
        message: {type: string}
    Rule:
      type: object
      description: A standing rule. One of the kind retain that has no keep keeps all
      required: [kind, "on"]
      properties:
        kind: {type: string, enum: [guard, freeze, protect, retain, require-create]}
        "on": {type: string, description: "A pattern, or * for all stacks"}
        mode: {type: string, enum: [hold, flag, "off"], description: "For guard"}
        reason: {type: string, description: "For freeze: one line of at most 500 characters"}
        keep: {$ref: "#/components/schemas/Retention"}
        createdBy: {type: string}
        createdAt: {type: string, format: date-time}
    Retention:
      type: object
      description: A version stays if either member names it. With 0 for both, all stay
      required: [versions, seconds]
      properties:
        versions: {type: integer, x-go-type: uint32, description: "How many of the newest"}
        seconds: {type: integer, x-go-type: uint32, description: "Up to which age"}
    RuleList:
      type: object
      required: [rules, defaultGuardMode]
      properties:
        rules: {type: array, items: {$ref: "#/components/schemas/Rule"}}
        defaultGuardMode: {type: string, description: "The guard's mode where no rule matches"}
    RetentionRequest:
      type: object
      description: Without keep, the rule would be removed
      required: ["on"]
      properties:
        "on": {type: string, description: "A pattern, or * for all stacks"}
        keep: {$ref: "#/components/schemas/Retention"}
    RetentionPlan:
      type: object
      required: [stacks]
      properties:
        stacks: {type: array, items: {$ref: "#/components/schemas/StackLoss"}}
    StackLoss:
      type: object
      required: [stack]
      properties:
        stack: {type: string}
        purge: {type: boolean, description: "The whole deleted stack goes"}
        versions: {type: array, items: {type: integer}}
        refused: {type: integer}
        previews: {type: integer}
    RenameRequest:
      type: object
      required: [to]
      properties:
        to: {type: string, description: "org/project/stack"}
        dryRun: {type: boolean, description: "Only say whether it would be refused"}
    Dependents:
      type: object
      required: [dependents, skipped, hidden]
      properties:
        dependents: {type: array, items: {$ref: "#/components/schemas/Dependent"}}
        skipped: {type: array, items: {$ref: "#/components/schemas/Skipped"}}
        hidden: {type: integer, description: "How many more there are, which the caller may not see"}
    Dependent:
      type: object
      required: [stack, tool, resources]
      properties:
        stack: {type: string}
        tool: {type: string, enum: [pulumi, terraform]}
        resources: {type: array, items: {type: string}, description: "The addresses of its references"}
    Impact:
      type: object
      required: [stack, references, grants, hiddenGrants, lostRules, gainedRules]
      properties:
        stack: {$ref: "#/components/schemas/Stack"}
        references: {$ref: "#/components/schemas/Dependents"}
        grants: {type: array, items: {$ref: "#/components/schemas/Grant"}, description: "They would stop matching"}
        hiddenGrants: {type: integer, description: "How many more would, which the caller neither holds nor administers"}
        lostRules: {type: array, items: {$ref: "#/components/schemas/Rule"}}
        gainedRules: {type: array, items: {$ref: "#/components/schemas/Rule"}}
    LockStatus:
      type: object
      required: [stack, free]
      properties:
        stack: {$ref: "#/components/schemas/Stack"}
        free: {type: boolean, description: "There is no lock, or one that the next run would take from its holder"}
    Doubt:
      type: object
      description: The store may have lost what came after asOf. A stack is held for that, and an unknown name is refused
      required: [cause, asOf, message]
      properties:
        cause: {type: string, enum: [restore, recovery, failover]}
        asOf: {type: string, format: date-time}
        message: {type: string}
    Restored:
      type: object
      description: The doubt of a stack that came from a backup
      required: [asOf, message]
      properties:
        asOf: {type: string, format: date-time}
        message: {type: string}
    Interrupted:
      type: object
      description: A recovery or a failover cut off a run of the stack, which is held for that
      required: [since, message]
      properties:
        since: {type: string, format: date-time}
        message: {type: string}
    Freeze:
      type: object
      required: [user, since, reason]
      properties:
        user: {type: string}
        since: {type: string, format: date-time}
        reason: {type: string}
        rule: {type: string, description: "The pattern of the standing rule, where the stack has no freeze of its own"}
    StackList:
      type: object
      description: A page can be empty and still have a next one
      required: [stacks, now]
      properties:
        stacks: {type: array, items: {$ref: "#/components/schemas/Stack"}}
        next: {type: string}
        now: {type: string, format: date-time, description: "By the clock that locks go by"}
        doubt: {$ref: "#/components/schemas/Doubt"}
    Found:
      type: object
      description: A page can be empty and still have a next one
      required: [matches, searched, skipped]
      properties:
        matches: {type: array, items: {$ref: "#/components/schemas/Match"}}
        searched: {type: integer}
        skipped: {type: array, items: {$ref: "#/components/schemas/Skipped"}}
        next: {type: string}
    Match:
      type: object
      required: [stack, address, type]
      properties:
        stack: {type: string}
        address: {type: string, description: "A URN, or the address of a Terraform instance"}
        type: {type: string}
        id: {type: string}
        oldCopy: {type: boolean, description: "It is deposed, or awaits deletion"}
        path: {type: string, description: "That of the value which has the text, where the members above do not"}
        value: {type: string, description: "With its secrets masked, and cut to 200 characters"}
    Skipped:
      type: object
      description: A stack that could not be searched
      required: [stack, reason]
      properties:
        stack: {type: string}
        reason: {type: string}
        damaged: {type: boolean}
    History:
      type: object
      required: [stack, versions, refused]
      properties:
        stack: {$ref: "#/components/schemas/Stack"}
        versions: {type: array, items: {$ref: "#/components/schemas/Version"}}
        refused: {type: array, items: {$ref: "#/components/schemas/Version"}}
        more: {type: boolean, description: "There are older versions"}
    Version:
      type: object
      required: [id, kind, result, author, startedAt, resources, size]
      properties:
        id: {type: string}
        number: {type: integer, description: "A refused write has none"}
        kind: {type: string}
        result: {type: string, description: "A Terraform write is saved, since its client does not say how the run went"}
        author: {type: string}
        startedAt: {type: string, format: date-time}
        endedAt: {type: string, format: date-time}
        resources: {type: integer}
        resourceChange:
          type: integer
          description: From the version before, in a history and where that is known
          x-go-type-skip-optional-pointer: false
        size: {type: integer, format: int64, description: "Bytes of the state"}
        flags: {type: array, items: {type: string}}
        problem: {type: string, description: "Explains the flags integrity and damaged"}
        guard: {$ref: "#/components/schemas/Trip"}
        message: {type: string}
        commit: {type: string}
        changes: {type: object, additionalProperties: {type: integer}}
        terraform: {$ref: "#/components/schemas/TerraformWrite"}
    Trip:
      type: object
      description: Explains the flag guard
      required: [dropped, of, pinned]
      properties:
        dropped: {type: integer}
        of: {type: integer}
        pinned: {type: integer}
        from: {type: string, description: "As in an Alarm"}
        to: {type: string}
    TerraformWrite:
      type: object
      required: [serial, lineage]
      properties:
        serial: {type: integer, x-go-type: uint64}
        lineage: {type: string}
        programVersion: {type: string, x-go-name: Program}
        encrypted: {type: boolean}
        lockID: {type: string}
        operation: {type: string}
        who: {type: string}
    Diff:
      type: object
      required: [resources, outputs]
      properties:
        resources: {type: array, items: {$ref: "#/components/schemas/ResourceChange"}}
        outputs: {type: array, items: {$ref: "#/components/schemas/PropertyChange"}}
        opaque: {type: string, description: "Why nothing could be compared"}
    Comparison:
      type: object
      required: [from, to, resources, outputs]
      properties:
        from: {type: integer}
        to: {type: integer}
        resources: {type: array, items: {$ref: "#/components/schemas/ResourceChange"}}
        outputs: {type: array, items: {$ref: "#/components/schemas/PropertyChange"}}
        opaque: {type: string, description: "Why nothing could be compared"}
    ResourceChange:
      type: object
      required: [address, type, action]
      properties:
        address: {type: string, description: "A URN, or the address of a Terraform instance"}
        type: {type: string}
        id: {type: string}
        oldCopy: {type: boolean, description: "It is deposed, or awaits deletion"}
        action: {type: string, enum: [added, removed, changed, moved, replaced]}
        formerAddress: {type: string, description: "Before a move"}
        formerID: {type: string, description: "Before a replacement"}
        properties: {type: array, items: {$ref: "#/components/schemas/PropertyChange"}}
    PropertyChange:
      type: object
      description: Each secret in a value is the text [secret]
      required: [path]
      properties:
        path: {type: string}
        before: {nullable: true, x-go-type: json.RawMessage, description: "Absent if the value was added"}
        after: {nullable: true, x-go-type: json.RawMessage, description: "Absent if the value was removed"}
        note: {type: string, description: "What can be said of a secret"}
    Blame:
      type: object
      description: A page can be empty and still have a next one
      required: [entries, newest]
      properties:
        entries: {type: array, items: {$ref: "#/components/schemas/BlameEntry"}}
        next: {type: integer}
        formerAddresses: {type: array, items: {type: string}, description: "Those from which the resource has moved"}
        newest: {type: integer}
    BlameEntry:
      type: object
      required: [version, since, changes]
      properties:
        version: {$ref: "#/components/schemas/Version"}
        since: {type: integer, description: "The version that it was compared with, or 0"}
        changes: {type: array, items: {$ref: "#/components/schemas/ResourceChange"}}
        unreadable: {type: string}
    RollbackPlan:
      type: object
      required: [stack, head, to, onlyMissing, diff, unmanaged, warnings, needless, liftsHold]
      properties:
        stack: {$ref: "#/components/schemas/Stack"}
        head: {type: string, description: "The ID of the version that the plan holds for"}
        to: {type: integer}
        onlyMissing: {type: boolean}
        diff: {$ref: "#/components/schemas/Diff"}
        unmanaged: {type: array, items: {$ref: "#/components/schemas/Unmanaged"}}
        warnings: {type: array, items: {type: string}}
        displaced: {type: integer, description: "Missing resources that are not put back, because their addresses or IDs are in use. The warnings name each"}
        needless: {type: boolean, description: "The state would stay as it is"}
        liftsHold: {type: boolean, description: "It ends the guard's alarm, whether or not that holds the stack"}
    Unmanaged:
      type: object
      description: Something in a cloud that the state would no longer know
      required: [address, type]
      properties:
        address: {type: string, description: "A URN, or the address of a Terraform instance"}
        type: {type: string}
        id: {type: string}
        successor: {type: string, description: "The ID that takes its place"}
        place: {type: string, description: "Where it is, if its successor is elsewhere"}
    RollbackRequest:
      type: object
      required: [head, to]
      properties:
        head: {type: string, description: "From the plan"}
        to: {type: integer}
        onlyMissing: {type: boolean}
        reason: {type: string, description: "One line of at most 500 characters"}
    Committed:
      type: object
      required: [stack, version]
      properties:
        stack: {$ref: "#/components/schemas/Stack"}
        version: {$ref: "#/components/schemas/Version"}
    ImportedHistory:
      type: object
      required: [stack, tool, from, dryRun, unchanged, versions, secrets]
      properties:
        stack: {type: string}
        tool: {type: string, enum: [pulumi, terraform]}
        from: {type: string, description: "The stack's name in the file"}
        dryRun: {type: boolean}
        unchanged: {type: boolean}
        versions: {type: integer}
        secrets: {type: integer, description: "How many were encrypted with the stack's key"}
        problems: {type: array, items: {type: string}, description: "What the source could not read"}
        notes: {type: array, items: {type: string}}
    AdoptedList:
      type: object
      required: [stacks]
      properties:
        stacks: {type: array, items: {$ref: "#/components/schemas/AdoptedStack"}}
    AdoptedStack:
      type: object
      required: [name, place, key]
      properties:
        name: {type: string}
        deleted: {type: boolean}
        place: {type: string, description: "Where the version came from"}
        key: {type: string, description: "What the version is known by there"}
    AdoptionPlan:
      type: object
      required: [exists, firstNew]
      properties:
        exists: {type: boolean, description: "Whether the server has a stack of that name"}
        firstNew: {type: integer, description: "How many entries the file may omit"}
    Adoption:
      type: object
      required: [imported, mayUseService]
      properties:
        imported: {$ref: "#/components/schemas/ImportedHistory"}
        mayUseService: {type: boolean, description: "Whether the stack's config file can have secrets under a server's key"}
    Accepted:
      type: object
      required: [stack]
      properties:
        stack: {$ref: "#/components/schemas/Stack"}
        lifted: {$ref: "#/components/schemas/Alarm"}
        liftedCollision: {type: boolean}
        liftedRestore: {type: boolean}
        liftedDoubt: {type: boolean, description: "Of any cause"}
        liftedInterruption: {type: boolean}
    AcceptedNames:
      type: object
      required: [accepted]
      properties:
        accepted: {type: boolean, description: "Whether any of the names was in doubt"}
        doubt: {$ref: "#/components/schemas/Doubt"}
    ResumeRequest:
      type: object
      properties:
        names: {type: array, items: {type: string}, description: "A trust rule's is trust:NAME. Without any, all that the caller is admin of"}
    Resumed:
      type: object
      required: [resumed]
      properties:
        resumed: {type: array, items: {type: string}}
    FreezeRequest:
      type: object
      required: [reason]
      properties:
        reason: {type: string, description: "One line of at most 500 characters"}
    TagEdit:
      type: object
      properties:
        set: {type: object, additionalProperties: {type: string}, description: "Values by name. A value may be empty"}
        remove: {type: array, items: {type: string}}
    UnlockRequest:
      type: object
      properties:
        setAsideJournal: {type: boolean, description: "Go on from the state before a Pulumi update that is damaged"}
    Unlocked:
      type: object
      properties:
        broken: {$ref: "#/components/schemas/Lock"}
    DeletedRequest:
      type: object
      properties:
        id: {type: string, description: "Needed where several deleted stacks had the name"}
        as: {type: string, description: "The name to undelete it under"}
    Role: {type: string, enum: [outputs, viewer, reader, planner, writer, maintainer, admin]}
    Grant:
      type: object
      required: [subject, role, "on"]
      properties:
        subject: {type: string, description: "user:NAME, group:NAME, token:NAME or trust:NAME"}
        role: {$ref: "#/components/schemas/Role"}
        "on": {type: string, description: "A pattern, or * for all stacks"}
        createdBy: {type: string}
        createdAt: {type: string, format: date-time}
    RemovedGrant:
      type: object
      required: [subject, role, "on"]
      properties:
        subject: {type: string}
        role: {$ref: "#/components/schemas/Role"}
        "on": {type: string}
        warnings: {$ref: "#/components/schemas/Warnings"}
    Warnings:
      type: array
      description: Access was taken away here, and another store needs the same change
      items: {type: string}
    GrantList:
      type: object
      required: [grants]
      properties:
        grants: {type: array, items: {$ref: "#/components/schemas/Grant"}}
    TokenRequest:
      type: object
      required: [name, role, "on"]
      properties:
        name: {type: string}
        role: {$ref: "#/components/schemas/Role"}
        "on": {type: string, description: "A pattern, or * for all stacks"}
        expiresIn: {type: integer, x-go-type: uint32, description: "Seconds. Without it, the token lasts until it is revoked"}
    Token:
      type: object
      required: [name, kind, user, grants, createdBy, createdAt]
      properties:
        name: {type: string}
        token: {type: string, x-go-name: Secret, description: "Only in the answer that makes it"}
        kind: {type: string, enum: [machine, former, job, personal, session]}
        user: {type: string}
        note: {type: string}
        grants: {type: array, items: {$ref: "#/components/schemas/Grant"}}
        createdBy: {type: string}
        createdAt: {type: string, format: date-time}
        expiresAt: {type: string, format: date-time}
        expired: {type: boolean}
        suspended: {type: boolean}
        lastUsedAt: {type: string, format: date-time, description: "To the minute"}
    RotateRequest:
      type: object
      properties:
        overlap:
          type: integer
          description: Seconds for which the old secret still works. Without it, a day
          x-go-type: uint32
          x-go-type-skip-optional-pointer: false
        expiresIn: {type: integer, x-go-type: uint32, description: "Seconds. Without it, the new secret lasts as long as the old one was to"}
    Rotated:
      type: object
      required: [token, former]
      properties:
        token: {$ref: "#/components/schemas/Token"}
        former: {$ref: "#/components/schemas/Token"}
    TokenList:
      type: object
      required: [tokens]
      properties:
        tokens: {type: array, items: {$ref: "#/components/schemas/Token"}}
    Revoked:
      type: object
      required: [tokens, locked]
      properties:
        tokens: {type: array, items: {type: string}}
        locked: {type: array, items: {type: string}, description: "The stacks whose locks they leave behind"}
        warnings: {$ref: "#/components/schemas/Warnings"}
    TrustRequest:
      type: object
      required: [name, issuer, audience, claims, role, "on"]
      properties:
        name: {type: string}
        issuer: {type: string}
        audience: {type: string}
        claims: {type: object, additionalProperties: {type: string}, description: "All must match. In a value, * stands for any text"}
        role: {$ref: "#/components/schemas/Role"}
        "on": {type: string, description: "A pattern, or * for all stacks"}
    Trust:
      type: object
      required: [name, issuer, audience, claims, grants, createdBy, createdAt]
      properties:
        name: {type: string}
        issuer: {type: string}
        audience: {type: string}
        claims: {type: object, additionalProperties: {type: string}, description: "All must match. In a value, * stands for any text"}
        grants: {type: array, items: {$ref: "#/components/schemas/Grant"}}
        createdBy: {type: string}
        createdAt: {type: string, format: date-time}
        suspended: {type: boolean}
    TrustList:
      type: object
      required: [rules]
      properties:
        rules: {type: array, items: {$ref: "#/components/schemas/Trust"}}
    WebhookRequest:
      type: object
      required: [name, url]
      properties:
        name: {type: string}
        url: {type: string}
        "on": {type: string, description: "A pattern. Without it, all stacks"}
        events: {type: array, items: {type: string}, description: "Without it, all that the pattern can get"}
        format: {type: string, description: "signed, which is the default, or slack, mattermost, google-chat or teams"}
    Webhook:
      type: object
      required: [name, target, format, "on", events, paused, waiting]
      properties:
        name: {type: string}
        secret: {type: string, description: "Only in the answer that makes it"}
        target: {type: string, description: "The URL without its path"}
        format: {type: string}
        "on": {type: string, description: "A pattern, or * for all stacks"}
        events: {type: array, items: {type: string}}
        paused: {type: boolean}
        waiting: {type: integer}
        deliveredAt: {type: string, format: date-time}
        lastError: {type: string}
    WebhookList:
      type: object
      required: [webhooks]
      properties:
        webhooks: {type: array, items: {$ref: "#/components/schemas/Webhook"}}
    Named:
      type: object
      description: The webhook that was changed. Only removing and pausing can have warnings
      required: [name]
      properties:
        name: {type: string}
        warnings: {$ref: "#/components/schemas/Warnings"}
    Diagnosis:
      type: object
      required: [findings, backup, drill, verify]
      properties:
        findings: {type: array, items: {$ref: "#/components/schemas/Finding"}}
        unchecked: {type: array, items: {type: string}, description: "What could not be looked at, and why"}
        backup: {$ref: "#/components/schemas/RunStatus"}
        drill: {$ref: "#/components/schemas/RunStatus"}
        verify: {$ref: "#/components/schemas/RunStatus"}
    Finding:
      type: object
      required: [check, danger, problem, remedy]
      properties:
        check:
          type: string
          enum: [ready, only-key, key-slot, backup, backup-place, drill, verify, async-standby, create-only, bucket-expiry, old-lock, doubt]
        danger: {type: boolean, description: "It could cost data, and does not only hold up deployments"}
        problem: {type: string}
        remedy: {type: string}
    RunStatus:
      type: object
      description: The last pass that counts as proof, a later one that does not, and a failure that no run has made up for
      required: [overdue]
      properties:
        pass: {$ref: "#/components/schemas/Run"}
        unproven: {$ref: "#/components/schemas/Run"}
        failure: {$ref: "#/components/schemas/Run"}
        dueBy: {type: string, format: date-time, description: "When the next pass is late"}
        overdue: {type: boolean}
    Run:
      type: object
      required: [at, detail]
      properties:
        at: {type: string, format: date-time}
        file: {type: string}
        cause: {type: string, enum: [damaged, missing, unreachable, stacks, other]}
        detail: {type: string}
    AuditEntry:
      type: object
      required: [id, at, action, user]
      properties:
        id: {type: string}
        at: {type: string, format: date-time}
        action: {type: string}
        user: {type: string}
        token: {type: string}
        address: {type: string}
        requestID: {type: string}
        stack: {type: string}
        detail: {type: string}
    AuditPage:
      type: object
      required: [entries, now]
      properties:
        entries: {type: array, items: {$ref: "#/components/schemas/AuditEntry"}}
        next: {type: string}
        now: {type: string, format: date-time, description: "By the log's clock"}
