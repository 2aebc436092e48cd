# Generated from the app by `make openapi`.
openapi: 3.1.0
info:
  title: occupancy
  summary: Fits wildlife occupancy models.
  version: 0.1.0
paths:
  /v1/datasets:
    post:
      tags:
      - datasets
      summary: Create Dataset
      description: Validate and store a survey. `notes` describes how the tables were interpreted.
      operationId: create_dataset
      parameters:
      - name: dry_run
        in: query
        required: false
        schema:
          type: boolean
          description: Return a preview without storing the dataset.
          default: false
          title: Dry Run
        description: Return a preview without storing the dataset.
      - name: Idempotency-Key
        in: header
        required: false
        schema:
          anyOf:
          - type: string
            minLength: 1
            maxLength: 255
          - type: 'null'
          description: Repeating a request with the same key returns the resource that was first created.
          title: Idempotency-Key
        description: Repeating a request with the same key returns the resource that was first created.
      responses:
        '201':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/DatasetRecord'
        '401':
          description: Unauthorized
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '403':
          description: Forbidden
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '422':
          description: Unprocessable Content
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '429':
          description: Too Many Requests
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '503':
          description: Service Unavailable
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '400':
          description: Bad Request
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '413':
          description: Content Too Large
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '415':
          description: Unsupported Media Type
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '200':
          description: With `dry_run`.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/DatasetPreview'
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/DatasetUpload'
            examples:
              matrices:
                summary: 'Wide format: site-by-visit matrices, as in unmarked'
                value:
                  histories:
                  - - 1
                    - 0
                    - 1
                  - - 0
                    - 0
                    - 0
                  - - 0
                    - 1
                    - null
                  - - 1
                    - 1
                    - 0
                  - - 0
                    - 0
                    - 0
                  - - 0
                    - 0
                    - 1
                  - - 0
                    - 0
                    - 0
                  - - 1
                    - 0
                    - 0
                  sites:
                  - forest: 0.9
                  - forest: 0.6
                  - forest: 0.4
                  - forest: 0.7
                  - forest: 0.1
                  - forest: 0.3
                  - forest: 0.5
                  - forest: 0.8
                  visit_covariate.wind:
                  - - 1
                    - 3
                    - 2
                  - - 2
                    - 2
                    - 4
                  - - 0
                    - 3
                    - null
                  - - 2
                    - 1
                    - 1
                  - - 1
                    - 0
                    - 3
                  - - 4
                    - 1
                    - 2
                  - - 3
                    - 3
                    - 0
                  - - 0
                    - 2
                    - 4
              rows:
                summary: 'Long format: one row per visit'
                value:
                  layout:
                    responses: wren
                  visits:
                  - site: A
                    visit: 1
                    wind: 1
                    wren: 1
                  - site: A
                    visit: 2
                    wind: 3
                    wren: 0
                  - site: B
                    visit: 1
                    wind: 2
                    wren: 0
                  - site: B
                    visit: 2
                    wind: 2
                    wren: 0
                  - site: C
                    visit: 1
                    wind: 0
                    wren: 0
                  - site: C
                    visit: 2
                    wind: 3
                    wren: 1
                  - site: D
                    visit: 1
                    wind: 2
                    wren: 1
                  - site: D
                    visit: 2
                    wind: 1
                    wren: 1
                  sites:
                  - site: A
                    forest: 0.9
                  - site: B
                    forest: 0.6
                  - site: C
                    forest: 0.4
                  - site: D
                    forest: 0.7
          multipart/form-data:
            schema:
              type: object
              properties:
                layout:
                  $ref: '#/components/schemas/Layout'
                visits:
                  type: string
                  contentMediaType: application/octet-stream
                  description: One row per visit.
                histories:
                  type: string
                  contentMediaType: application/octet-stream
                  description: One row per site and one column per occasion, or a PRESENCE or MARK file.
                detections:
                  type: string
                  contentMediaType: application/octet-stream
                  description: One row per species record. Every other completed visit is a non-detection.
                effort:
                  type: string
                  contentMediaType: application/octet-stream
                  description: A matrix shaped like `histories`. Zero effort means that there was no visit.
                sites:
                  type: string
                  contentMediaType: application/octet-stream
                  description: 'One row per site: covariates, joined by id.'
                site_seasons:
                  type: string
                  contentMediaType: application/octet-stream
                  description: 'One row per site and season: covariates, joined by both ids.'
                species:
                  type: string
                  contentMediaType: application/octet-stream
                  description: 'One row per species: traits, joined by id.'
                deployments:
                  type: string
                  contentMediaType: application/octet-stream
                  description: One row per camera deployment. The camera records are sent as `detections`.
                archive:
                  type: string
                  contentMediaType: application/octet-stream
                  description: 'A zip file: a Camtrap DP package, a Wildlife Insights download, or a dataset''s
                    tables.'
              additionalProperties:
                type: string
                contentMediaType: application/octet-stream
            encoding:
              layout:
                contentType: application/json
    get:
      tags:
      - datasets
      summary: List Datasets
      operationId: list_datasets
      parameters:
      - name: limit
        in: query
        required: false
        schema:
          type: integer
          maximum: 500
          minimum: 1
          default: 50
          title: Limit
      - name: cursor
        in: query
        required: false
        schema:
          anyOf:
          - type: string
            pattern: ^[0-9a-f]{32}$
          - type: 'null'
          title: Cursor
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Page_DatasetRecord_'
        '401':
          description: Unauthorized
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '403':
          description: Forbidden
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '422':
          description: Unprocessable Content
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '429':
          description: Too Many Requests
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '503':
          description: Service Unavailable
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
  /v1/datasets/{dataset_id}:
    get:
      tags:
      - datasets
      summary: Get Dataset
      operationId: get_dataset
      parameters:
      - name: dataset_id
        in: path
        required: true
        schema:
          type: string
          title: Dataset Id
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/DatasetRecord'
        '401':
          description: Unauthorized
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '403':
          description: Forbidden
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '422':
          description: Unprocessable Content
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '429':
          description: Too Many Requests
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '503':
          description: Service Unavailable
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '404':
          description: Not Found
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
    delete:
      tags:
      - datasets
      summary: Delete Dataset
      description: Rejected with status 409 while any fit uses the dataset.
      operationId: delete_dataset
      parameters:
      - name: dataset_id
        in: path
        required: true
        schema:
          type: string
          title: Dataset Id
      responses:
        '204':
          description: Successful Response
        '401':
          description: Unauthorized
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '403':
          description: Forbidden
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '422':
          description: Unprocessable Content
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '429':
          description: Too Many Requests
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '503':
          description: Service Unavailable
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '404':
          description: Not Found
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '409':
          description: Conflict
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
  /v1/datasets/{dataset_id}/tables:
    get:
      tags:
      - datasets
      summary: Download Tables
      description: 'Download the tidy CSV tables and `layout.json` as a zip.


        Uploading the zip as `archive` gives a dataset with the same fingerprint.'
      operationId: download_tables
      parameters:
      - name: dataset_id
        in: path
        required: true
        schema:
          type: string
          title: Dataset Id
      responses:
        '200':
          description: Successful Response
          content:
            application/zip: {}
        '401':
          description: Unauthorized
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '403':
          description: Forbidden
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '422':
          description: Unprocessable Content
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '429':
          description: Too Many Requests
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '503':
          description: Service Unavailable
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '404':
          description: Not Found
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
  /v1/datasets/{dataset_id}/tables/{role}:
    get:
      tags:
      - datasets
      summary: Download Table
      description: Download one tidy table as CSV.
      operationId: download_table
      parameters:
      - name: dataset_id
        in: path
        required: true
        schema:
          type: string
          title: Dataset Id
      - name: role
        in: path
        required: true
        schema:
          enum:
          - visits
          - sites
          - site_seasons
          - species
          type: string
          title: Role
      responses:
        '200':
          description: Successful Response
          content:
            text/csv: {}
        '401':
          description: Unauthorized
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '403':
          description: Forbidden
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '422':
          description: Unprocessable Content
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '429':
          description: Too Many Requests
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '503':
          description: Service Unavailable
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '404':
          description: Not Found
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
  /v1/datasets/{dataset_id}/versions:
    post:
      tags:
      - datasets
      summary: Create Version
      description: Add, correct and delete rows of the latest version. The result is stored as a new dataset.
      operationId: create_version
      parameters:
      - name: dataset_id
        in: path
        required: true
        schema:
          type: string
          title: Dataset Id
      - name: Idempotency-Key
        in: header
        required: false
        schema:
          anyOf:
          - type: string
            minLength: 1
            maxLength: 255
          - type: 'null'
          description: Repeating a request with the same key returns the resource that was first created.
          title: Idempotency-Key
        description: Repeating a request with the same key returns the resource that was first created.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/DatasetEdits'
            examples:
              visits:
                summary: A new visit and a correction, for the long-format example
                value:
                  tables:
                    visits:
                      add:
                      - site: A
                        visit: 3
                        wind: 2
                        wren: 1
                      correct:
                      - site: B
                        visit: 1
                        wren: 1
      responses:
        '201':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/DatasetRecord'
        '401':
          description: Unauthorized
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '403':
          description: Forbidden
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '422':
          description: Unprocessable Content
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '429':
          description: Too Many Requests
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '503':
          description: Service Unavailable
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '400':
          description: Bad Request
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '404':
          description: Not Found
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '409':
          description: Conflict
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '413':
          description: Content Too Large
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
    get:
      tags:
      - datasets
      summary: List Versions
      operationId: list_versions
      parameters:
      - name: dataset_id
        in: path
        required: true
        schema:
          type: string
          title: Dataset Id
      - name: limit
        in: query
        required: false
        schema:
          type: integer
          maximum: 500
          minimum: 1
          default: 50
          title: Limit
      - name: cursor
        in: query
        required: false
        schema:
          anyOf:
          - type: string
            pattern: ^[0-9a-f]{32}$
          - type: 'null'
          title: Cursor
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Page_DatasetRecord_'
        '401':
          description: Unauthorized
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '403':
          description: Forbidden
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '422':
          description: Unprocessable Content
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '429':
          description: Too Many Requests
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '503':
          description: Service Unavailable
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '404':
          description: Not Found
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
  /v1/families:
    get:
      tags:
      - families
      summary: List Families
      description: List each model family with its formulas, default priors and compatible features.
      operationId: list_families
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Page_FamilyInfo_'
        '401':
          description: Unauthorized
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '403':
          description: Forbidden
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '429':
          description: Too Many Requests
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '503':
          description: Service Unavailable
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
  /v1/fits:
    post:
      tags:
      - fits
      summary: Create Fit
      description: Validate a model against its dataset, and enqueue the fit.
      operationId: create_fit
      parameters:
      - name: wait
        in: query
        required: false
        schema:
          type: number
          maximum: 3600
          minimum: 0
          description: Maximum number of seconds to wait for the job to finish before responding.
          default: 0
          title: Wait
        description: Maximum number of seconds to wait for the job to finish before responding.
      - name: Idempotency-Key
        in: header
        required: false
        schema:
          anyOf:
          - type: string
            minLength: 1
            maxLength: 255
          - type: 'null'
          description: Repeating a request with the same key returns the resource that was first created.
          title: Idempotency-Key
        description: Repeating a request with the same key returns the resource that was first created.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/CreateFitRequest'
            examples:
              defaults:
                summary: Constant occupancy and detection
                value:
                  dataset: DATASET_ID
              nuts:
                summary: Covariates and a custom prior
                value:
                  dataset: DATASET_ID
                  model:
                    formulas:
                      occupancy: ~ scale(forest)
                      detection: ~ wind
                    priors:
                    - 'on': slope
                      predictor: detection
                      prior: normal(0, 1.5)
                  method:
                    name: nuts
                    chains: 4
                    draws: 1000
                    seed: 1
              mle:
                summary: Maximum likelihood on a subset of the sites
                value:
                  dataset: DATASET_ID
                  where:
                    forest:
                      min: 0.2
                  method:
                    name: mle
      responses:
        '202':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/FitJob'
        '401':
          description: Unauthorized
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '403':
          description: Forbidden
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '422':
          description: Unprocessable Content
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '429':
          description: Too Many Requests
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '503':
          description: Service Unavailable
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '400':
          description: Bad Request
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '409':
          description: Conflict
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '413':
          description: Content Too Large
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
    get:
      tags:
      - fits
      summary: List Fits
      operationId: list_fits
      parameters:
      - name: limit
        in: query
        required: false
        schema:
          type: integer
          maximum: 500
          minimum: 1
          default: 50
          title: Limit
      - name: cursor
        in: query
        required: false
        schema:
          anyOf:
          - type: string
            pattern: ^[0-9a-f]{32}$
          - type: 'null'
          title: Cursor
      - name: dataset
        in: query
        required: false
        schema:
          anyOf:
          - type: string
            pattern: ^[0-9a-f]{32}$
          - type: 'null'
          title: Dataset
      - name: status
        in: query
        required: false
        schema:
          anyOf:
          - $ref: '#/components/schemas/JobStatus'
          - type: 'null'
          title: Status
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Page_JobSummary_'
        '401':
          description: Unauthorized
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '403':
          description: Forbidden
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '422':
          description: Unprocessable Content
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '429':
          description: Too Many Requests
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '503':
          description: Service Unavailable
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
  /v1/fits/{fit_id}:
    get:
      tags:
      - fits
      summary: Get Fit
      description: Check `result.verdict.usable` before using the estimates.
      operationId: get_fit
      parameters:
      - name: fit_id
        in: path
        required: true
        schema:
          type: string
          title: Fit Id
      - name: wait
        in: query
        required: false
        schema:
          type: number
          maximum: 3600
          minimum: 0
          description: Maximum number of seconds to wait for the job to finish before responding.
          default: 0
          title: Wait
        description: Maximum number of seconds to wait for the job to finish before responding.
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/FitJob'
        '401':
          description: Unauthorized
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '403':
          description: Forbidden
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '422':
          description: Unprocessable Content
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '429':
          description: Too Many Requests
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '503':
          description: Service Unavailable
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '404':
          description: Not Found
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
    delete:
      tags:
      - fits
      summary: Delete Fit
      description: Cancel the fit if it is running, and delete it with its draws and analyses.
      operationId: delete_fit
      parameters:
      - name: fit_id
        in: path
        required: true
        schema:
          type: string
          title: Fit Id
      responses:
        '204':
          description: Successful Response
        '401':
          description: Unauthorized
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '403':
          description: Forbidden
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '422':
          description: Unprocessable Content
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '429':
          description: Too Many Requests
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '503':
          description: Service Unavailable
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '404':
          description: Not Found
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '409':
          description: Conflict
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
  /v1/fits/{fit_id}/cancel:
    post:
      tags:
      - fits
      summary: Cancel Fit
      description: Cancel the fit. A finished fit is unchanged, so the request is idempotent.
      operationId: cancel_fit
      parameters:
      - name: fit_id
        in: path
        required: true
        schema:
          type: string
          title: Fit Id
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/FitJob'
        '401':
          description: Unauthorized
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '403':
          description: Forbidden
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '422':
          description: Unprocessable Content
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '429':
          description: Too Many Requests
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '503':
          description: Service Unavailable
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '404':
          description: Not Found
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
  /v1/fits/{fit_id}/parameters:
    get:
      tags:
      - fits
      summary: Get Parameters
      description: Return only the `result.parameters` table.
      operationId: get_parameters
      parameters:
      - name: fit_id
        in: path
        required: true
        schema:
          type: string
          title: Fit Id
      - name: format
        in: query
        required: false
        schema:
          enum:
          - json
          - csv
          type: string
          default: json
          title: Format
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                type: array
                items:
                  $ref: '#/components/schemas/ParameterSummary'
                title: Response Get Parameters
            text/csv: {}
        '401':
          description: Unauthorized
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '403':
          description: Forbidden
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '422':
          description: Unprocessable Content
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '429':
          description: Too Many Requests
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '503':
          description: Service Unavailable
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '404':
          description: Not Found
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '409':
          description: Conflict
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
  /v1/fits/{fit_id}/draws:
    get:
      tags:
      - fits
      summary: Get Draws
      description: 'Download the posterior draws: NetCDF for ArviZ, or Parquet or CSV for R''s posterior package.'
      operationId: get_draws
      parameters:
      - name: fit_id
        in: path
        required: true
        schema:
          type: string
          title: Fit Id
      - name: format
        in: query
        required: false
        schema:
          enum:
          - netcdf
          - parquet
          - csv
          type: string
          default: netcdf
          title: Format
      - name: species
        in: query
        required: false
        schema:
          anyOf:
          - type: string
          - type: 'null'
          description: 'For a fit without pooling: the species whose draws to return.'
          title: Species
        description: 'For a fit without pooling: the species whose draws to return.'
      responses:
        '200':
          description: Successful Response
          content:
            application/x-netcdf: {}
            application/vnd.apache.parquet: {}
            text/csv: {}
        '401':
          description: Unauthorized
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '403':
          description: Forbidden
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '422':
          description: Unprocessable Content
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '429':
          description: Too Many Requests
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '503':
          description: Service Unavailable
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '404':
          description: Not Found
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '409':
          description: Conflict
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
  /v1/fits/{fit_id}/predictions:
    post:
      tags:
      - analyses
      summary: Create Predictions
      description: The predicted probability or mean at rows of covariates in raw units.
      operationId: create_predictions
      parameters:
      - name: fit_id
        in: path
        required: true
        schema:
          type: string
          title: Fit Id
      - name: wait
        in: query
        required: false
        schema:
          type: number
          maximum: 3600
          minimum: 0
          description: Maximum number of seconds to wait for the job to finish before responding.
          default: 0
          title: Wait
        description: Maximum number of seconds to wait for the job to finish before responding.
      - name: Idempotency-Key
        in: header
        required: false
        schema:
          anyOf:
          - type: string
            minLength: 1
            maxLength: 255
          - type: 'null'
          description: Repeating a request with the same key returns the resource that was first created.
          title: Idempotency-Key
        description: Repeating a request with the same key returns the resource that was first created.
      responses:
        '202':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/AnalysisJob_AnalysisResult_'
        '401':
          description: Unauthorized
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '403':
          description: Forbidden
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '422':
          description: Unprocessable Content
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '429':
          description: Too Many Requests
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '503':
          description: Service Unavailable
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '400':
          description: Bad Request
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '404':
          description: Not Found
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '409':
          description: Conflict
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '413':
          description: Content Too Large
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '415':
          description: Unsupported Media Type
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/PredictionRequest'
            examples:
              example:
                value:
                  predictor: occupancy
                  rows:
                  - forest: 0.2
                  - forest: 0.8
          multipart/form-data:
            schema:
              type: object
              properties:
                rows:
                  type: string
                  contentMediaType: text/csv
                options:
                  $ref: '#/components/schemas/PredictionRequest'
            encoding:
              options:
                contentType: application/json
  /v1/fits/{fit_id}/curves:
    post:
      tags:
      - analyses
      summary: Create Curves
      description: The predicted probability or mean along one covariate, for each species and the community mean.
      operationId: create_curves
      parameters:
      - name: fit_id
        in: path
        required: true
        schema:
          type: string
          title: Fit Id
      - name: wait
        in: query
        required: false
        schema:
          type: number
          maximum: 3600
          minimum: 0
          description: Maximum number of seconds to wait for the job to finish before responding.
          default: 0
          title: Wait
        description: Maximum number of seconds to wait for the job to finish before responding.
      - name: Idempotency-Key
        in: header
        required: false
        schema:
          anyOf:
          - type: string
            minLength: 1
            maxLength: 255
          - type: 'null'
          description: Repeating a request with the same key returns the resource that was first created.
          title: Idempotency-Key
        description: Repeating a request with the same key returns the resource that was first created.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/ResponseCurveRequest'
            examples:
              example:
                value:
                  predictor: detection
                  covariate: wind
      responses:
        '202':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/AnalysisJob_CurveResult_'
        '401':
          description: Unauthorized
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '403':
          description: Forbidden
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '422':
          description: Unprocessable Content
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '429':
          description: Too Many Requests
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '503':
          description: Service Unavailable
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '400':
          description: Bad Request
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '404':
          description: Not Found
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '409':
          description: Conflict
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '413':
          description: Content Too Large
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
  /v1/fits/{fit_id}/odds_ratios:
    post:
      tags:
      - analyses
      summary: Create Odds Ratios
      description: The odds ratio for a one-unit increase in each term, or for a level against its reference level.
      operationId: create_odds_ratios
      parameters:
      - name: fit_id
        in: path
        required: true
        schema:
          type: string
          title: Fit Id
      - name: wait
        in: query
        required: false
        schema:
          type: number
          maximum: 3600
          minimum: 0
          description: Maximum number of seconds to wait for the job to finish before responding.
          default: 0
          title: Wait
        description: Maximum number of seconds to wait for the job to finish before responding.
      - name: Idempotency-Key
        in: header
        required: false
        schema:
          anyOf:
          - type: string
            minLength: 1
            maxLength: 255
          - type: 'null'
          description: Repeating a request with the same key returns the resource that was first created.
          title: Idempotency-Key
        description: Repeating a request with the same key returns the resource that was first created.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/OddsRatioRequest'
            examples:
              example:
                value: {}
      responses:
        '202':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/AnalysisJob_AnalysisResult_'
        '401':
          description: Unauthorized
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '403':
          description: Forbidden
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '422':
          description: Unprocessable Content
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '429':
          description: Too Many Requests
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '503':
          description: Service Unavailable
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '400':
          description: Bad Request
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '404':
          description: Not Found
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '409':
          description: Conflict
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '413':
          description: Content Too Large
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
  /v1/fits/{fit_id}/states:
    post:
      tags:
      - analyses
      summary: Create States
      description: Latent occupancy or abundance states, conditional on the data.
      operationId: create_states
      parameters:
      - name: fit_id
        in: path
        required: true
        schema:
          type: string
          title: Fit Id
      - name: wait
        in: query
        required: false
        schema:
          type: number
          maximum: 3600
          minimum: 0
          description: Maximum number of seconds to wait for the job to finish before responding.
          default: 0
          title: Wait
        description: Maximum number of seconds to wait for the job to finish before responding.
      - name: Idempotency-Key
        in: header
        required: false
        schema:
          anyOf:
          - type: string
            minLength: 1
            maxLength: 255
          - type: 'null'
          description: Repeating a request with the same key returns the resource that was first created.
          title: Idempotency-Key
        description: Repeating a request with the same key returns the resource that was first created.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/LatentStateRequest'
            examples:
              example:
                value:
                  quantity: occupied_sites
      responses:
        '202':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/AnalysisJob_LatentStateResult_'
        '401':
          description: Unauthorized
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '403':
          description: Forbidden
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '422':
          description: Unprocessable Content
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '429':
          description: Too Many Requests
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '503':
          description: Service Unavailable
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '400':
          description: Bad Request
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '404':
          description: Not Found
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '409':
          description: Conflict
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '413':
          description: Content Too Large
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
  /v1/fits/{fit_id}/checks:
    post:
      tags:
      - analyses
      summary: Create Checks
      description: 'Goodness of fit: compares the observed survey with replicates simulated from the fit.'
      operationId: create_checks
      parameters:
      - name: fit_id
        in: path
        required: true
        schema:
          type: string
          title: Fit Id
      - name: wait
        in: query
        required: false
        schema:
          type: number
          maximum: 3600
          minimum: 0
          description: Maximum number of seconds to wait for the job to finish before responding.
          default: 0
          title: Wait
        description: Maximum number of seconds to wait for the job to finish before responding.
      - name: Idempotency-Key
        in: header
        required: false
        schema:
          anyOf:
          - type: string
            minLength: 1
            maxLength: 255
          - type: 'null'
          description: Repeating a request with the same key returns the resource that was first created.
          title: Idempotency-Key
        description: Repeating a request with the same key returns the resource that was first created.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/PredictiveCheckRequest'
            examples:
              example:
                value:
                  statistic: freeman_tukey
      responses:
        '202':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/AnalysisJob_PredictiveCheckResult_'
        '401':
          description: Unauthorized
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '403':
          description: Forbidden
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '422':
          description: Unprocessable Content
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '429':
          description: Too Many Requests
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '503':
          description: Service Unavailable
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '400':
          description: Bad Request
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '404':
          description: Not Found
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '409':
          description: Conflict
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '413':
          description: Content Too Large
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
  /v1/fits/{fit_id}/scores:
    post:
      tags:
      - analyses
      summary: Create Scores
      description: WAIC, PSIS-LOO and DIC, or AIC; and k-fold cross-validation by site.
      operationId: create_scores
      parameters:
      - name: fit_id
        in: path
        required: true
        schema:
          type: string
          title: Fit Id
      - name: wait
        in: query
        required: false
        schema:
          type: number
          maximum: 3600
          minimum: 0
          description: Maximum number of seconds to wait for the job to finish before responding.
          default: 0
          title: Wait
        description: Maximum number of seconds to wait for the job to finish before responding.
      - name: Idempotency-Key
        in: header
        required: false
        schema:
          anyOf:
          - type: string
            minLength: 1
            maxLength: 255
          - type: 'null'
          description: Repeating a request with the same key returns the resource that was first created.
          title: Idempotency-Key
        description: Repeating a request with the same key returns the resource that was first created.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/InformationCriteriaRequest'
            examples:
              example:
                value: {}
      responses:
        '202':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/AnalysisJob_InformationCriteriaResult_'
        '401':
          description: Unauthorized
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '403':
          description: Forbidden
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '422':
          description: Unprocessable Content
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '429':
          description: Too Many Requests
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '503':
          description: Service Unavailable
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '400':
          description: Bad Request
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '404':
          description: Not Found
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '409':
          description: Conflict
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '413':
          description: Content Too Large
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
  /v1/comparisons:
    post:
      tags:
      - analyses
      summary: Create Comparisons
      description: Ranks models that were fitted to the same responses.
      operationId: create_comparisons
      parameters:
      - name: wait
        in: query
        required: false
        schema:
          type: number
          maximum: 3600
          minimum: 0
          description: Maximum number of seconds to wait for the job to finish before responding.
          default: 0
          title: Wait
        description: Maximum number of seconds to wait for the job to finish before responding.
      - name: Idempotency-Key
        in: header
        required: false
        schema:
          anyOf:
          - type: string
            minLength: 1
            maxLength: 255
          - type: 'null'
          description: Repeating a request with the same key returns the resource that was first created.
          title: Idempotency-Key
        description: Repeating a request with the same key returns the resource that was first created.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/ModelComparisonRequest'
            examples:
              example:
                value:
                  fits:
                  - FIT_ID
                  - OTHER_FIT_ID
      responses:
        '202':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/AnalysisJob_ComparisonResult_'
        '401':
          description: Unauthorized
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '403':
          description: Forbidden
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '422':
          description: Unprocessable Content
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '429':
          description: Too Many Requests
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '503':
          description: Service Unavailable
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '400':
          description: Bad Request
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '404':
          description: Not Found
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '409':
          description: Conflict
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '413':
          description: Content Too Large
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
  /v1/designs:
    post:
      tags:
      - analyses
      summary: Create Designs
      description: The visits required to detect a species or infer its absence, or the statistical power of a survey.
      operationId: create_designs
      parameters:
      - name: wait
        in: query
        required: false
        schema:
          type: number
          maximum: 3600
          minimum: 0
          description: Maximum number of seconds to wait for the job to finish before responding.
          default: 0
          title: Wait
        description: Maximum number of seconds to wait for the job to finish before responding.
      - name: Idempotency-Key
        in: header
        required: false
        schema:
          anyOf:
          - type: string
            minLength: 1
            maxLength: 255
          - type: 'null'
          description: Repeating a request with the same key returns the resource that was first created.
          title: Idempotency-Key
        description: Repeating a request with the same key returns the resource that was first created.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/SurveyDesignRequest'
            examples:
              example:
                value:
                  question: detect
                  fit: FIT_ID
                  conditions:
                    wind: 2
                  target: 0.95
      responses:
        '202':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/AnalysisJob_SurveyDesignResult_'
        '401':
          description: Unauthorized
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '403':
          description: Forbidden
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '422':
          description: Unprocessable Content
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '429':
          description: Too Many Requests
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '503':
          description: Service Unavailable
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '400':
          description: Bad Request
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '404':
          description: Not Found
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '409':
          description: Conflict
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '413':
          description: Content Too Large
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
  /v1/simulations:
    post:
      tags:
      - analyses
      summary: Create Simulations
      description: Simulates a new dataset from a model, its parameter values and a survey design.
      operationId: create_simulations
      parameters:
      - name: wait
        in: query
        required: false
        schema:
          type: number
          maximum: 3600
          minimum: 0
          description: Maximum number of seconds to wait for the job to finish before responding.
          default: 0
          title: Wait
        description: Maximum number of seconds to wait for the job to finish before responding.
      - name: Idempotency-Key
        in: header
        required: false
        schema:
          anyOf:
          - type: string
            minLength: 1
            maxLength: 255
          - type: 'null'
          description: Repeating a request with the same key returns the resource that was first created.
          title: Idempotency-Key
        description: Repeating a request with the same key returns the resource that was first created.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/SimulationRequest'
            examples:
              example:
                value:
                  model:
                    formulas:
                      occupancy: ~ forest
                  parameters:
                    occupancy[(Intercept)]: -1
                    occupancy[forest]: 2
                    detection[(Intercept)]: 0
                  design:
                    sites: 100
                    visits: 3
                    covariates:
                      forest:
                        values: uniform(0, 1)
      responses:
        '202':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/AnalysisJob_SimulationResult_'
        '401':
          description: Unauthorized
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '403':
          description: Forbidden
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '422':
          description: Unprocessable Content
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '429':
          description: Too Many Requests
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '503':
          description: Service Unavailable
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '400':
          description: Bad Request
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '404':
          description: Not Found
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '409':
          description: Conflict
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '413':
          description: Content Too Large
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
  /v1/analyses:
    get:
      tags:
      - analyses
      summary: List Analyses
      operationId: list_analyses
      parameters:
      - name: limit
        in: query
        required: false
        schema:
          type: integer
          maximum: 500
          minimum: 1
          default: 50
          title: Limit
      - name: cursor
        in: query
        required: false
        schema:
          anyOf:
          - type: string
            pattern: ^[0-9a-f]{32}$
          - type: 'null'
          title: Cursor
      - name: fit
        in: query
        required: false
        schema:
          anyOf:
          - type: string
            pattern: ^[0-9a-f]{32}$
          - type: 'null'
          title: Fit
      - name: dataset
        in: query
        required: false
        schema:
          anyOf:
          - type: string
            pattern: ^[0-9a-f]{32}$
          - type: 'null'
          title: Dataset
      - name: status
        in: query
        required: false
        schema:
          anyOf:
          - $ref: '#/components/schemas/JobStatus'
          - type: 'null'
          title: Status
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Page_AnalysisSummary_'
        '401':
          description: Unauthorized
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '403':
          description: Forbidden
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '422':
          description: Unprocessable Content
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '429':
          description: Too Many Requests
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '503':
          description: Service Unavailable
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
  /v1/analyses/{analysis_id}:
    get:
      tags:
      - analyses
      summary: Get Analysis
      description: The result has the same schema as in the POST response. Check `result.usable` before using it.
      operationId: get_analysis
      parameters:
      - name: analysis_id
        in: path
        required: true
        schema:
          type: string
          title: Analysis Id
      - name: wait
        in: query
        required: false
        schema:
          type: number
          maximum: 3600
          minimum: 0
          description: Maximum number of seconds to wait for the job to finish before responding.
          default: 0
          title: Wait
        description: Maximum number of seconds to wait for the job to finish before responding.
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/AnalysisJob_dict_str__Any__'
        '401':
          description: Unauthorized
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '403':
          description: Forbidden
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '422':
          description: Unprocessable Content
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '429':
          description: Too Many Requests
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '503':
          description: Service Unavailable
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '404':
          description: Not Found
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
    delete:
      tags:
      - analyses
      summary: Delete Analysis
      operationId: delete_analysis
      parameters:
      - name: analysis_id
        in: path
        required: true
        schema:
          type: string
          title: Analysis Id
      responses:
        '204':
          description: Successful Response
        '401':
          description: Unauthorized
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '403':
          description: Forbidden
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '422':
          description: Unprocessable Content
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '429':
          description: Too Many Requests
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '503':
          description: Service Unavailable
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '404':
          description: Not Found
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '409':
          description: Conflict
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
  /v1/analyses/{analysis_id}/cancel:
    post:
      tags:
      - analyses
      summary: Cancel Analysis
      operationId: cancel_analysis
      parameters:
      - name: analysis_id
        in: path
        required: true
        schema:
          type: string
          title: Analysis Id
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/AnalysisJob_dict_str__Any__'
        '401':
          description: Unauthorized
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '403':
          description: Forbidden
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '422':
          description: Unprocessable Content
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '429':
          description: Too Many Requests
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '503':
          description: Service Unavailable
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '404':
          description: Not Found
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
  /v1/analyses/{analysis_id}/{table}:
    get:
      tags:
      - analyses
      summary: Get Table
      description: Download all rows of one of `result.tables`, such as `rows`.
      operationId: get_table
      parameters:
      - name: analysis_id
        in: path
        required: true
        schema:
          type: string
          title: Analysis Id
      - name: table
        in: path
        required: true
        schema:
          type: string
          title: Table
      - name: format
        in: query
        required: false
        schema:
          enum:
          - csv
          - parquet
          type: string
          default: csv
          title: Format
      responses:
        '200':
          description: Successful Response
          content:
            text/csv: {}
            application/vnd.apache.parquet: {}
        '401':
          description: Unauthorized
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '403':
          description: Forbidden
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '422':
          description: Unprocessable Content
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '429':
          description: Too Many Requests
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '503':
          description: Service Unavailable
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '404':
          description: Not Found
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '409':
          description: Conflict
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
  /v1/fits/{fit_id}/report:
    get:
      tags:
      - analyses
      summary: Get Report
      description: Return the report as one self-contained HTML page. The first request enqueues the report job.
      operationId: get_report
      parameters:
      - name: fit_id
        in: path
        required: true
        schema:
          type: string
          title: Fit Id
      - name: wait
        in: query
        required: false
        schema:
          type: number
          maximum: 3600
          minimum: 0
          description: Maximum number of seconds to wait for the report to be generated.
          default: 60
          title: Wait
        description: Maximum number of seconds to wait for the report to be generated.
      responses:
        '200':
          description: Successful Response
          content:
            text/html: {}
        '401':
          description: Unauthorized
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '403':
          description: Forbidden
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '422':
          description: Unprocessable Content
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '429':
          description: Too Many Requests
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '503':
          description: Service Unavailable
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '404':
          description: Not Found
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '409':
          description: Conflict
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '202':
          description: The report is not ready. Retry later.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/AnalysisSummary'
  /v1/fits/{fit_id}/report/{figure}.svg:
    get:
      tags:
      - analyses
      summary: Get Figure
      description: Return one figure of the report, by the file name shown below it.
      operationId: get_figure
      parameters:
      - name: fit_id
        in: path
        required: true
        schema:
          type: string
          title: Fit Id
      - name: figure
        in: path
        required: true
        schema:
          type: string
          title: Figure
      - name: wait
        in: query
        required: false
        schema:
          type: number
          maximum: 3600
          minimum: 0
          description: Maximum number of seconds to wait for the report to be generated.
          default: 60
          title: Wait
        description: Maximum number of seconds to wait for the report to be generated.
      responses:
        '200':
          description: Successful Response
          content:
            image/svg+xml: {}
        '401':
          description: Unauthorized
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '403':
          description: Forbidden
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '422':
          description: Unprocessable Content
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '429':
          description: Too Many Requests
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '503':
          description: Service Unavailable
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '404':
          description: Not Found
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '409':
          description: Conflict
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '202':
          description: The report is not ready. Retry later.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/AnalysisSummary'
  /v1/sources:
    get:
      tags:
      - sources
      summary: List Sources
      description: List the external databases that the operator has made available to this project.
      operationId: list_sources
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Page_SourceInfo_'
        '401':
          description: Unauthorized
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '403':
          description: Forbidden
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '422':
          description: Unprocessable Content
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '429':
          description: Too Many Requests
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '503':
          description: Service Unavailable
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
  /v1/sources/{source}/snapshots:
    post:
      tags:
      - sources
      summary: Create Snapshot
      description: Read a consistent snapshot of the source's tables, and store it as a dataset.
      operationId: create_snapshot
      parameters:
      - name: source
        in: path
        required: true
        schema:
          type: string
          title: Source
      - name: Idempotency-Key
        in: header
        required: false
        schema:
          anyOf:
          - type: string
            minLength: 1
            maxLength: 255
          - type: 'null'
          description: Repeating a request with the same key returns the resource that was first created.
          title: Idempotency-Key
        description: Repeating a request with the same key returns the resource that was first created.
      responses:
        '201':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/DatasetRecord'
        '401':
          description: Unauthorized
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '403':
          description: Forbidden
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '422':
          description: Unprocessable Content
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '429':
          description: Too Many Requests
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '503':
          description: Service Unavailable
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '404':
          description: Not Found
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '502':
          description: Bad Gateway
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
  /v1/schedules:
    post:
      tags:
      - schedules
      summary: Create Schedule
      description: Validate the model against the current data and store the schedule. The first run does the fitting.
      operationId: create_schedule
      parameters:
      - name: Idempotency-Key
        in: header
        required: false
        schema:
          anyOf:
          - type: string
            minLength: 1
            maxLength: 255
          - type: 'null'
          description: Repeating a request with the same key returns the resource that was first created.
          title: Idempotency-Key
        description: Repeating a request with the same key returns the resource that was first created.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/ScheduleDefinition'
            examples:
              nightly:
                summary: Nightly fit of the latest dataset version
                value:
                  cron: 30 2 * * *
                  time_zone: Europe/Oslo
                  dataset: DATASET_ID
                  model:
                    formulas:
                      occupancy: ~ scale(forest)
                      detection: ~ wind
                  analyses:
                    occupied:
                      states:
                        quantity: occupied_sites
      responses:
        '201':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Schedule'
        '401':
          description: Unauthorized
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '403':
          description: Forbidden
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '422':
          description: Unprocessable Content
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '429':
          description: Too Many Requests
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '503':
          description: Service Unavailable
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '400':
          description: Bad Request
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '409':
          description: Conflict
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '413':
          description: Content Too Large
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '502':
          description: Bad Gateway
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
    get:
      tags:
      - schedules
      summary: List Schedules
      operationId: list_schedules
      parameters:
      - name: limit
        in: query
        required: false
        schema:
          type: integer
          maximum: 500
          minimum: 1
          default: 50
          title: Limit
      - name: cursor
        in: query
        required: false
        schema:
          anyOf:
          - type: string
            pattern: ^[0-9a-f]{32}$
          - type: 'null'
          title: Cursor
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Page_Schedule_'
        '401':
          description: Unauthorized
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '403':
          description: Forbidden
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '422':
          description: Unprocessable Content
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '429':
          description: Too Many Requests
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '503':
          description: Service Unavailable
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
  /v1/schedules/{schedule_id}:
    get:
      tags:
      - schedules
      summary: Get Schedule
      operationId: get_schedule
      parameters:
      - name: schedule_id
        in: path
        required: true
        schema:
          type: string
          title: Schedule Id
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Schedule'
        '401':
          description: Unauthorized
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '403':
          description: Forbidden
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '422':
          description: Unprocessable Content
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '429':
          description: Too Many Requests
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '503':
          description: Service Unavailable
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '404':
          description: Not Found
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
    put:
      tags:
      - schedules
      summary: Replace Schedule
      description: Replace the definition. The schedule keeps its URL, its runs and its frozen covariate scaling.
      operationId: replace_schedule
      parameters:
      - name: schedule_id
        in: path
        required: true
        schema:
          type: string
          title: Schedule Id
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/ScheduleDefinition'
            examples:
              nightly:
                summary: Nightly fit of the latest dataset version
                value:
                  cron: 30 2 * * *
                  time_zone: Europe/Oslo
                  dataset: DATASET_ID
                  model:
                    formulas:
                      occupancy: ~ scale(forest)
                      detection: ~ wind
                  analyses:
                    occupied:
                      states:
                        quantity: occupied_sites
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Schedule'
        '401':
          description: Unauthorized
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '403':
          description: Forbidden
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '422':
          description: Unprocessable Content
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '429':
          description: Too Many Requests
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '503':
          description: Service Unavailable
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '400':
          description: Bad Request
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '404':
          description: Not Found
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '413':
          description: Content Too Large
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '502':
          description: Bad Gateway
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
    delete:
      tags:
      - schedules
      summary: Delete Schedule
      description: Delete the schedule and its runs. Their fits and datasets are kept.
      operationId: delete_schedule
      parameters:
      - name: schedule_id
        in: path
        required: true
        schema:
          type: string
          title: Schedule Id
      responses:
        '204':
          description: Successful Response
        '401':
          description: Unauthorized
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '403':
          description: Forbidden
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '422':
          description: Unprocessable Content
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '429':
          description: Too Many Requests
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '503':
          description: Service Unavailable
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '404':
          description: Not Found
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
  /v1/schedules/{schedule_id}/pause:
    post:
      tags:
      - schedules
      summary: Pause Schedule
      description: Pause scheduled runs. A run in progress continues, and manual runs remain possible.
      operationId: pause_schedule
      parameters:
      - name: schedule_id
        in: path
        required: true
        schema:
          type: string
          title: Schedule Id
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Schedule'
        '401':
          description: Unauthorized
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '403':
          description: Forbidden
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '422':
          description: Unprocessable Content
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '429':
          description: Too Many Requests
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '503':
          description: Service Unavailable
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '404':
          description: Not Found
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
  /v1/schedules/{schedule_id}/resume:
    post:
      tags:
      - schedules
      summary: Resume Schedule
      operationId: resume_schedule
      parameters:
      - name: schedule_id
        in: path
        required: true
        schema:
          type: string
          title: Schedule Id
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Schedule'
        '401':
          description: Unauthorized
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '403':
          description: Forbidden
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '422':
          description: Unprocessable Content
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '429':
          description: Too Many Requests
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '503':
          description: Service Unavailable
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '404':
          description: Not Found
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
  /v1/schedules/{schedule_id}/latest:
    get:
      tags:
      - schedules
      summary: Get Latest
      description: Return the most recent usable fit, with its run.
      operationId: get_latest
      parameters:
      - name: schedule_id
        in: path
        required: true
        schema:
          type: string
          title: Schedule Id
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/LatestRunResponse'
        '401':
          description: Unauthorized
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '403':
          description: Forbidden
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '422':
          description: Unprocessable Content
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '429':
          description: Too Many Requests
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '503':
          description: Service Unavailable
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '404':
          description: Not Found
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
  /v1/schedules/{schedule_id}/latest/analyses/{name}:
    get:
      tags:
      - schedules
      summary: Get Latest Analysis
      description: Redirect to an analysis of the published run, or with `table=rows` to its table.
      operationId: get_latest_analysis
      parameters:
      - name: schedule_id
        in: path
        required: true
        schema:
          type: string
          title: Schedule Id
      - name: name
        in: path
        required: true
        schema:
          type: string
          title: Name
      - name: table
        in: query
        required: false
        schema:
          anyOf:
          - const: rows
            type: string
          - type: 'null'
          title: Table
      responses:
        '307':
          description: Successful Response
        '401':
          description: Unauthorized
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '403':
          description: Forbidden
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '422':
          description: Unprocessable Content
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '429':
          description: Too Many Requests
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '503':
          description: Service Unavailable
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '404':
          description: Not Found
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
  /v1/schedules/{schedule_id}/latest/{part}:
    get:
      tags:
      - schedules
      summary: Get Latest Part
      description: Redirect to the parameters, draws or report of the published fit, preserving the query string.
      operationId: get_latest_part
      parameters:
      - name: schedule_id
        in: path
        required: true
        schema:
          type: string
          title: Schedule Id
      - name: part
        in: path
        required: true
        schema:
          enum:
          - parameters
          - draws
          - report
          type: string
          title: Part
      responses:
        '307':
          description: Successful Response
        '401':
          description: Unauthorized
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '403':
          description: Forbidden
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '422':
          description: Unprocessable Content
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '429':
          description: Too Many Requests
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '503':
          description: Service Unavailable
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '404':
          description: Not Found
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
  /v1/schedules/{schedule_id}/runs:
    post:
      tags:
      - schedules
      summary: Create Run
      description: Start a run immediately. Rejected with status 409 while another run is in progress.
      operationId: create_run
      parameters:
      - name: schedule_id
        in: path
        required: true
        schema:
          type: string
          title: Schedule Id
      - name: wait
        in: query
        required: false
        schema:
          type: number
          maximum: 3600
          minimum: 0
          description: Maximum number of seconds to wait for the job to finish before responding.
          default: 0
          title: Wait
        description: Maximum number of seconds to wait for the job to finish before responding.
      - name: Idempotency-Key
        in: header
        required: false
        schema:
          anyOf:
          - type: string
            minLength: 1
            maxLength: 255
          - type: 'null'
          description: Repeating a request with the same key returns the resource that was first created.
          title: Idempotency-Key
        description: Repeating a request with the same key returns the resource that was first created.
      requestBody:
        content:
          application/json:
            schema:
              anyOf:
              - $ref: '#/components/schemas/RunOptions'
              - type: 'null'
              title: Body
      responses:
        '202':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ScheduleRun'
        '401':
          description: Unauthorized
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '403':
          description: Forbidden
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '422':
          description: Unprocessable Content
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '429':
          description: Too Many Requests
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '503':
          description: Service Unavailable
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '404':
          description: Not Found
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '400':
          description: Bad Request
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '409':
          description: Conflict
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '413':
          description: Content Too Large
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
    get:
      tags:
      - schedules
      summary: List Runs
      operationId: list_runs
      parameters:
      - name: schedule_id
        in: path
        required: true
        schema:
          type: string
          title: Schedule Id
      - name: limit
        in: query
        required: false
        schema:
          type: integer
          maximum: 500
          minimum: 1
          default: 50
          title: Limit
      - name: cursor
        in: query
        required: false
        schema:
          anyOf:
          - type: string
            pattern: ^[0-9a-f]{32}$
          - type: 'null'
          title: Cursor
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Page_ScheduleRun_'
        '401':
          description: Unauthorized
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '403':
          description: Forbidden
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '422':
          description: Unprocessable Content
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '429':
          description: Too Many Requests
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '503':
          description: Service Unavailable
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '404':
          description: Not Found
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
  /v1/schedules/{schedule_id}/runs/{run_id}:
    get:
      tags:
      - schedules
      summary: Get Run
      operationId: get_run
      parameters:
      - name: schedule_id
        in: path
        required: true
        schema:
          type: string
          title: Schedule Id
      - name: run_id
        in: path
        required: true
        schema:
          type: string
          title: Run Id
      - name: wait
        in: query
        required: false
        schema:
          type: number
          maximum: 3600
          minimum: 0
          description: Maximum number of seconds to wait for the job to finish before responding.
          default: 0
          title: Wait
        description: Maximum number of seconds to wait for the job to finish before responding.
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ScheduleRun'
        '401':
          description: Unauthorized
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '403':
          description: Forbidden
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '422':
          description: Unprocessable Content
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '429':
          description: Too Many Requests
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '503':
          description: Service Unavailable
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '404':
          description: Not Found
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
  /v1/schedules/{schedule_id}/runs/{run_id}/pin:
    put:
      tags:
      - schedules
      summary: Pin Run
      description: Exempt the run, its fit and its dataset from deletion by the retention policy.
      operationId: pin_run
      parameters:
      - name: schedule_id
        in: path
        required: true
        schema:
          type: string
          title: Schedule Id
      - name: run_id
        in: path
        required: true
        schema:
          type: string
          title: Run Id
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ScheduleRun'
        '401':
          description: Unauthorized
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '403':
          description: Forbidden
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '422':
          description: Unprocessable Content
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '429':
          description: Too Many Requests
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '503':
          description: Service Unavailable
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '404':
          description: Not Found
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
    delete:
      tags:
      - schedules
      summary: Unpin Run
      operationId: unpin_run
      parameters:
      - name: schedule_id
        in: path
        required: true
        schema:
          type: string
          title: Schedule Id
      - name: run_id
        in: path
        required: true
        schema:
          type: string
          title: Run Id
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ScheduleRun'
        '401':
          description: Unauthorized
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '403':
          description: Forbidden
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '422':
          description: Unprocessable Content
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '429':
          description: Too Many Requests
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '503':
          description: Service Unavailable
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '404':
          description: Not Found
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
  /v1/webhooks:
    post:
      tags:
      - webhooks
      summary: Create Webhook
      description: 'Store the returned `secret`: the receiver needs it to verify each delivery''s signature.'
      operationId: create_webhook
      parameters:
      - name: Idempotency-Key
        in: header
        required: false
        schema:
          anyOf:
          - type: string
            minLength: 1
            maxLength: 255
          - type: 'null'
          description: Repeating a request with the same key returns the resource that was first created.
          title: Idempotency-Key
        description: Repeating a request with the same key returns the resource that was first created.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/CreateWebhookRequest'
      responses:
        '201':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/WebhookWithSecret'
        '401':
          description: Unauthorized
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '403':
          description: Forbidden
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '422':
          description: Unprocessable Content
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '429':
          description: Too Many Requests
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '503':
          description: Service Unavailable
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '400':
          description: Bad Request
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '409':
          description: Conflict
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '413':
          description: Content Too Large
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
    get:
      tags:
      - webhooks
      summary: List Webhooks
      operationId: list_webhooks
      parameters:
      - name: limit
        in: query
        required: false
        schema:
          type: integer
          maximum: 500
          minimum: 1
          default: 50
          title: Limit
      - name: cursor
        in: query
        required: false
        schema:
          anyOf:
          - type: string
            pattern: ^[0-9a-f]{32}$
          - type: 'null'
          title: Cursor
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Page_Webhook_'
        '401':
          description: Unauthorized
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '403':
          description: Forbidden
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '422':
          description: Unprocessable Content
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '429':
          description: Too Many Requests
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '503':
          description: Service Unavailable
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
  /v1/webhooks/{webhook_id}:
    get:
      tags:
      - webhooks
      summary: Get Webhook
      operationId: get_webhook
      parameters:
      - name: webhook_id
        in: path
        required: true
        schema:
          type: string
          title: Webhook Id
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Webhook'
        '401':
          description: Unauthorized
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '403':
          description: Forbidden
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '422':
          description: Unprocessable Content
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '429':
          description: Too Many Requests
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '503':
          description: Service Unavailable
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '404':
          description: Not Found
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
    delete:
      tags:
      - webhooks
      summary: Delete Webhook
      operationId: delete_webhook
      parameters:
      - name: webhook_id
        in: path
        required: true
        schema:
          type: string
          title: Webhook Id
      responses:
        '204':
          description: Successful Response
        '401':
          description: Unauthorized
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '403':
          description: Forbidden
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '422':
          description: Unprocessable Content
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '429':
          description: Too Many Requests
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '503':
          description: Service Unavailable
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '404':
          description: Not Found
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
  /v1/webhooks/{webhook_id}/ping:
    post:
      tags:
      - webhooks
      summary: Ping Webhook
      description: Send a `ping` event to test the receiver.
      operationId: ping_webhook
      parameters:
      - name: webhook_id
        in: path
        required: true
        schema:
          type: string
          title: Webhook Id
      - name: Idempotency-Key
        in: header
        required: false
        schema:
          anyOf:
          - type: string
            minLength: 1
            maxLength: 255
          - type: 'null'
          description: Repeating a request with the same key returns the resource that was first created.
          title: Idempotency-Key
        description: Repeating a request with the same key returns the resource that was first created.
      responses:
        '202':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Delivery'
        '401':
          description: Unauthorized
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '403':
          description: Forbidden
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '422':
          description: Unprocessable Content
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '429':
          description: Too Many Requests
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '503':
          description: Service Unavailable
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '404':
          description: Not Found
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
  /v1/webhooks/{webhook_id}/deliveries:
    get:
      tags:
      - webhooks
      summary: List Deliveries
      description: List the deliveries of the last 30 days, with all attempts.
      operationId: list_deliveries
      parameters:
      - name: webhook_id
        in: path
        required: true
        schema:
          type: string
          title: Webhook Id
      - name: limit
        in: query
        required: false
        schema:
          type: integer
          maximum: 500
          minimum: 1
          default: 50
          title: Limit
      - name: cursor
        in: query
        required: false
        schema:
          anyOf:
          - type: string
            pattern: ^[0-9a-f]{32}$
          - type: 'null'
          title: Cursor
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Page_Delivery_'
        '401':
          description: Unauthorized
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '403':
          description: Forbidden
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '422':
          description: Unprocessable Content
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '429':
          description: Too Many Requests
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '503':
          description: Service Unavailable
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '404':
          description: Not Found
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
  /v1/webhooks/{webhook_id}/deliveries/{delivery_id}/retry:
    post:
      tags:
      - webhooks
      summary: Retry Delivery
      operationId: retry_delivery
      parameters:
      - name: webhook_id
        in: path
        required: true
        schema:
          type: string
          title: Webhook Id
      - name: delivery_id
        in: path
        required: true
        schema:
          type: string
          title: Delivery Id
      responses:
        '202':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Delivery'
        '401':
          description: Unauthorized
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '403':
          description: Forbidden
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '422':
          description: Unprocessable Content
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '429':
          description: Too Many Requests
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '503':
          description: Service Unavailable
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '404':
          description: Not Found
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
  /healthz:
    get:
      tags:
      - health
      summary: Check Health
      description: 'Liveness probe: the process is running.'
      operationId: check_health
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Health'
  /readyz:
    get:
      tags:
      - health
      summary: Check Readiness
      description: 'Readiness probe: the database schema is current, and any built-in worker has warmed up.'
      operationId: check_readiness
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Health'
        '503':
          description: Service Unavailable
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
  /metrics:
    get:
      tags:
      - health
      summary: Get Metrics
      description: Requires OCCUPANCY_METRICS_KEY once any API key exists.
      operationId: get_metrics
      responses:
        '200':
          description: Successful Response
          content:
            text/plain: {}
        '401':
          description: Unauthorized
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '403':
          description: Forbidden
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
        '503':
          description: Service Unavailable
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDetails'
components:
  schemas:
    AnalysisJob_AnalysisResult_:
      properties:
        id:
          type: string
          title: Id
        status:
          $ref: '#/components/schemas/JobStatus'
        usable:
          anyOf:
          - type: boolean
          - type: 'null'
          title: Usable
          description: Whether the result passed its diagnostic checks. Null until the job succeeds.
        queue:
          $ref: '#/components/schemas/Queue'
        progress:
          type: number
          title: Progress
          description: The fraction completed, from 0 to 1.
        phase:
          anyOf:
          - type: string
          - type: 'null'
          title: Phase
          description: The current phase of a running job.
        dataset:
          anyOf:
          - type: string
          - type: 'null'
          title: Dataset
        request:
          additionalProperties: true
          type: object
          title: Request
        attempts:
          type: integer
          title: Attempts
        created_at:
          type: string
          format: date-time
          title: Created At
        started_at:
          anyOf:
          - type: string
            format: date-time
          - type: 'null'
          title: Started At
        finished_at:
          anyOf:
          - type: string
            format: date-time
          - type: 'null'
          title: Finished At
        error:
          anyOf:
          - $ref: '#/components/schemas/JobFailure'
          - type: 'null'
        kind:
          type: string
          title: Kind
        fits:
          items:
            type: string
          type: array
          title: Fits
        result:
          anyOf:
          - $ref: '#/components/schemas/AnalysisResult'
          - type: 'null'
          description: Present once the job has succeeded.
      type: object
      required:
      - id
      - status
      - usable
      - queue
      - progress
      - phase
      - dataset
      - request
      - attempts
      - created_at
      - started_at
      - finished_at
      - error
      - kind
      - fits
      - result
      title: AnalysisJob[AnalysisResult]
    AnalysisJob_ComparisonResult_:
      properties:
        id:
          type: string
          title: Id
        status:
          $ref: '#/components/schemas/JobStatus'
        usable:
          anyOf:
          - type: boolean
          - type: 'null'
          title: Usable
          description: Whether the result passed its diagnostic checks. Null until the job succeeds.
        queue:
          $ref: '#/components/schemas/Queue'
        progress:
          type: number
          title: Progress
          description: The fraction completed, from 0 to 1.
        phase:
          anyOf:
          - type: string
          - type: 'null'
          title: Phase
          description: The current phase of a running job.
        dataset:
          anyOf:
          - type: string
          - type: 'null'
          title: Dataset
        request:
          additionalProperties: true
          type: object
          title: Request
        attempts:
          type: integer
          title: Attempts
        created_at:
          type: string
          format: date-time
          title: Created At
        started_at:
          anyOf:
          - type: string
            format: date-time
          - type: 'null'
          title: Started At
        finished_at:
          anyOf:
          - type: string
            format: date-time
          - type: 'null'
          title: Finished At
        error:
          anyOf:
          - $ref: '#/components/schemas/JobFailure'
          - type: 'null'
        kind:
          type: string
          title: Kind
        fits:
          items:
            type: string
          type: array
          title: Fits
        result:
          anyOf:
          - $ref: '#/components/schemas/ComparisonResult'
          - type: 'null'
          description: Present once the job has succeeded.
      type: object
      required:
      - id
      - status
      - usable
      - queue
      - progress
      - phase
      - dataset
      - request
      - attempts
      - created_at
      - started_at
      - finished_at
      - error
      - kind
      - fits
      - result
      title: AnalysisJob[ComparisonResult]
    AnalysisJob_CurveResult_:
      properties:
        id:
          type: string
          title: Id
        status:
          $ref: '#/components/schemas/JobStatus'
        usable:
          anyOf:
          - type: boolean
          - type: 'null'
          title: Usable
          description: Whether the result passed its diagnostic checks. Null until the job succeeds.
        queue:
          $ref: '#/components/schemas/Queue'
        progress:
          type: number
          title: Progress
          description: The fraction completed, from 0 to 1.
        phase:
          anyOf:
          - type: string
          - type: 'null'
          title: Phase
          description: The current phase of a running job.
        dataset:
          anyOf:
          - type: string
          - type: 'null'
          title: Dataset
        request:
          additionalProperties: true
          type: object
          title: Request
        attempts:
          type: integer
          title: Attempts
        created_at:
          type: string
          format: date-time
          title: Created At
        started_at:
          anyOf:
          - type: string
            format: date-time
          - type: 'null'
          title: Started At
        finished_at:
          anyOf:
          - type: string
            format: date-time
          - type: 'null'
          title: Finished At
        error:
          anyOf:
          - $ref: '#/components/schemas/JobFailure'
          - type: 'null'
        kind:
          type: string
          title: Kind
        fits:
          items:
            type: string
          type: array
          title: Fits
        result:
          anyOf:
          - $ref: '#/components/schemas/CurveResult'
          - type: 'null'
          description: Present once the job has succeeded.
      type: object
      required:
      - id
      - status
      - usable
      - queue
      - progress
      - phase
      - dataset
      - request
      - attempts
      - created_at
      - started_at
      - finished_at
      - error
      - kind
      - fits
      - result
      title: AnalysisJob[CurveResult]
    AnalysisJob_InformationCriteriaResult_:
      properties:
        id:
          type: string
          title: Id
        status:
          $ref: '#/components/schemas/JobStatus'
        usable:
          anyOf:
          - type: boolean
          - type: 'null'
          title: Usable
          description: Whether the result passed its diagnostic checks. Null until the job succeeds.
        queue:
          $ref: '#/components/schemas/Queue'
        progress:
          type: number
          title: Progress
          description: The fraction completed, from 0 to 1.
        phase:
          anyOf:
          - type: string
          - type: 'null'
          title: Phase
          description: The current phase of a running job.
        dataset:
          anyOf:
          - type: string
          - type: 'null'
          title: Dataset
        request:
          additionalProperties: true
          type: object
          title: Request
        attempts:
          type: integer
          title: Attempts
        created_at:
          type: string
          format: date-time
          title: Created At
        started_at:
          anyOf:
          - type: string
            format: date-time
          - type: 'null'
          title: Started At
        finished_at:
          anyOf:
          - type: string
            format: date-time
          - type: 'null'
          title: Finished At
        error:
          anyOf:
          - $ref: '#/components/schemas/JobFailure'
          - type: 'null'
        kind:
          type: string
          title: Kind
        fits:
          items:
            type: string
          type: array
          title: Fits
        result:
          anyOf:
          - $ref: '#/components/schemas/InformationCriteriaResult'
          - type: 'null'
          description: Present once the job has succeeded.
      type: object
      required:
      - id
      - status
      - usable
      - queue
      - progress
      - phase
      - dataset
      - request
      - attempts
      - created_at
      - started_at
      - finished_at
      - error
      - kind
      - fits
      - result
      title: AnalysisJob[InformationCriteriaResult]
    AnalysisJob_LatentStateResult_:
      properties:
        id:
          type: string
          title: Id
        status:
          $ref: '#/components/schemas/JobStatus'
        usable:
          anyOf:
          - type: boolean
          - type: 'null'
          title: Usable
          description: Whether the result passed its diagnostic checks. Null until the job succeeds.
        queue:
          $ref: '#/components/schemas/Queue'
        progress:
          type: number
          title: Progress
          description: The fraction completed, from 0 to 1.
        phase:
          anyOf:
          - type: string
          - type: 'null'
          title: Phase
          description: The current phase of a running job.
        dataset:
          anyOf:
          - type: string
          - type: 'null'
          title: Dataset
        request:
          additionalProperties: true
          type: object
          title: Request
        attempts:
          type: integer
          title: Attempts
        created_at:
          type: string
          format: date-time
          title: Created At
        started_at:
          anyOf:
          - type: string
            format: date-time
          - type: 'null'
          title: Started At
        finished_at:
          anyOf:
          - type: string
            format: date-time
          - type: 'null'
          title: Finished At
        error:
          anyOf:
          - $ref: '#/components/schemas/JobFailure'
          - type: 'null'
        kind:
          type: string
          title: Kind
        fits:
          items:
            type: string
          type: array
          title: Fits
        result:
          anyOf:
          - $ref: '#/components/schemas/LatentStateResult'
          - type: 'null'
          description: Present once the job has succeeded.
      type: object
      required:
      - id
      - status
      - usable
      - queue
      - progress
      - phase
      - dataset
      - request
      - attempts
      - created_at
      - started_at
      - finished_at
      - error
      - kind
      - fits
      - result
      title: AnalysisJob[LatentStateResult]
    AnalysisJob_PredictiveCheckResult_:
      properties:
        id:
          type: string
          title: Id
        status:
          $ref: '#/components/schemas/JobStatus'
        usable:
          anyOf:
          - type: boolean
          - type: 'null'
          title: Usable
          description: Whether the result passed its diagnostic checks. Null until the job succeeds.
        queue:
          $ref: '#/components/schemas/Queue'
        progress:
          type: number
          title: Progress
          description: The fraction completed, from 0 to 1.
        phase:
          anyOf:
          - type: string
          - type: 'null'
          title: Phase
          description: The current phase of a running job.
        dataset:
          anyOf:
          - type: string
          - type: 'null'
          title: Dataset
        request:
          additionalProperties: true
          type: object
          title: Request
        attempts:
          type: integer
          title: Attempts
        created_at:
          type: string
          format: date-time
          title: Created At
        started_at:
          anyOf:
          - type: string
            format: date-time
          - type: 'null'
          title: Started At
        finished_at:
          anyOf:
          - type: string
            format: date-time
          - type: 'null'
          title: Finished At
        error:
          anyOf:
          - $ref: '#/components/schemas/JobFailure'
          - type: 'null'
        kind:
          type: string
          title: Kind
        fits:
          items:
            type: string
          type: array
          title: Fits
        result:
          anyOf:
          - $ref: '#/components/schemas/PredictiveCheckResult'
          - type: 'null'
          description: Present once the job has succeeded.
      type: object
      required:
      - id
      - status
      - usable
      - queue
      - progress
      - phase
      - dataset
      - request
      - attempts
      - created_at
      - started_at
      - finished_at
      - error
      - kind
      - fits
      - result
      title: AnalysisJob[PredictiveCheckResult]
    AnalysisJob_SimulationResult_:
      properties:
        id:
          type: string
          title: Id
        status:
          $ref: '#/components/schemas/JobStatus'
        usable:
          anyOf:
          - type: boolean
          - type: 'null'
          title: Usable
          description: Whether the result passed its diagnostic checks. Null until the job succeeds.
        queue:
          $ref: '#/components/schemas/Queue'
        progress:
          type: number
          title: Progress
          description: The fraction completed, from 0 to 1.
        phase:
          anyOf:
          - type: string
          - type: 'null'
          title: Phase
          description: The current phase of a running job.
        dataset:
          anyOf:
          - type: string
          - type: 'null'
          title: Dataset
        request:
          additionalProperties: true
          type: object
          title: Request
        attempts:
          type: integer
          title: Attempts
        created_at:
          type: string
          format: date-time
          title: Created At
        started_at:
          anyOf:
          - type: string
            format: date-time
          - type: 'null'
          title: Started At
        finished_at:
          anyOf:
          - type: string
            format: date-time
          - type: 'null'
          title: Finished At
        error:
          anyOf:
          - $ref: '#/components/schemas/JobFailure'
          - type: 'null'
        kind:
          type: string
          title: Kind
        fits:
          items:
            type: string
          type: array
          title: Fits
        result:
          anyOf:
          - $ref: '#/components/schemas/SimulationResult'
          - type: 'null'
          description: Present once the job has succeeded.
      type: object
      required:
      - id
      - status
      - usable
      - queue
      - progress
      - phase
      - dataset
      - request
      - attempts
      - created_at
      - started_at
      - finished_at
      - error
      - kind
      - fits
      - result
      title: AnalysisJob[SimulationResult]
    AnalysisJob_SurveyDesignResult_:
      properties:
        id:
          type: string
          title: Id
        status:
          $ref: '#/components/schemas/JobStatus'
        usable:
          anyOf:
          - type: boolean
          - type: 'null'
          title: Usable
          description: Whether the result passed its diagnostic checks. Null until the job succeeds.
        queue:
          $ref: '#/components/schemas/Queue'
        progress:
          type: number
          title: Progress
          description: The fraction completed, from 0 to 1.
        phase:
          anyOf:
          - type: string
          - type: 'null'
          title: Phase
          description: The current phase of a running job.
        dataset:
          anyOf:
          - type: string
          - type: 'null'
          title: Dataset
        request:
          additionalProperties: true
          type: object
          title: Request
        attempts:
          type: integer
          title: Attempts
        created_at:
          type: string
          format: date-time
          title: Created At
        started_at:
          anyOf:
          - type: string
            format: date-time
          - type: 'null'
          title: Started At
        finished_at:
          anyOf:
          - type: string
            format: date-time
          - type: 'null'
          title: Finished At
        error:
          anyOf:
          - $ref: '#/components/schemas/JobFailure'
          - type: 'null'
        kind:
          type: string
          title: Kind
        fits:
          items:
            type: string
          type: array
          title: Fits
        result:
          anyOf:
          - $ref: '#/components/schemas/SurveyDesignResult'
          - type: 'null'
          description: Present once the job has succeeded.
      type: object
      required:
      - id
      - status
      - usable
      - queue
      - progress
      - phase
      - dataset
      - request
      - attempts
      - created_at
      - started_at
      - finished_at
      - error
      - kind
      - fits
      - result
      title: AnalysisJob[SurveyDesignResult]
    AnalysisJob_dict_str__Any__:
      properties:
        id:
          type: string
          title: Id
        status:
          $ref: '#/components/schemas/JobStatus'
        usable:
          anyOf:
          - type: boolean
          - type: 'null'
          title: Usable
          description: Whether the result passed its diagnostic checks. Null until the job succeeds.
        queue:
          $ref: '#/components/schemas/Queue'
        progress:
          type: number
          title: Progress
          description: The fraction completed, from 0 to 1.
        phase:
          anyOf:
          - type: string
          - type: 'null'
          title: Phase
          description: The current phase of a running job.
        dataset:
          anyOf:
          - type: string
          - type: 'null'
          title: Dataset
        request:
          additionalProperties: true
          type: object
          title: Request
        attempts:
          type: integer
          title: Attempts
        created_at:
          type: string
          format: date-time
          title: Created At
        started_at:
          anyOf:
          - type: string
            format: date-time
          - type: 'null'
          title: Started At
        finished_at:
          anyOf:
          - type: string
            format: date-time
          - type: 'null'
          title: Finished At
        error:
          anyOf:
          - $ref: '#/components/schemas/JobFailure'
          - type: 'null'
        kind:
          type: string
          title: Kind
        fits:
          items:
            type: string
          type: array
          title: Fits
        result:
          anyOf:
          - additionalProperties: true
            type: object
          - type: 'null'
          title: Result
          description: Present once the job has succeeded.
      type: object
      required:
      - id
      - status
      - usable
      - queue
      - progress
      - phase
      - dataset
      - request
      - attempts
      - created_at
      - started_at
      - finished_at
      - error
      - kind
      - fits
      - result
      title: AnalysisJob[dict[str, Any]]
    AnalysisResult:
      properties:
        version:
          type: integer
          const: 1
          title: Version
          default: 1
        usable:
          type: boolean
          title: Usable
          description: False if an input fit is not usable, or if the analysis has a blocking finding.
        findings:
          items:
            $ref: '#/components/schemas/Finding'
          type: array
          title: Findings
        tables:
          additionalProperties:
            type: integer
          type: object
          title: Tables
          description: The row count of each table. The result includes the first 100,000 rows; the download includes
            all rows.
        rows:
          items:
            additionalProperties:
              anyOf:
              - type: boolean
              - type: integer
              - type: number
              - type: string
              - type: 'null'
            type: object
          type: array
          title: Rows
      type: object
      required:
      - version
      - usable
      - findings
      - tables
      - rows
      title: AnalysisResult
    AnalysisSummary:
      properties:
        id:
          type: string
          title: Id
        status:
          $ref: '#/components/schemas/JobStatus'
        usable:
          anyOf:
          - type: boolean
          - type: 'null'
          title: Usable
          description: Whether the result passed its diagnostic checks. Null until the job succeeds.
        queue:
          $ref: '#/components/schemas/Queue'
        progress:
          type: number
          title: Progress
          description: The fraction completed, from 0 to 1.
        phase:
          anyOf:
          - type: string
          - type: 'null'
          title: Phase
          description: The current phase of a running job.
        dataset:
          anyOf:
          - type: string
          - type: 'null'
          title: Dataset
        request:
          additionalProperties: true
          type: object
          title: Request
        attempts:
          type: integer
          title: Attempts
        created_at:
          type: string
          format: date-time
          title: Created At
        started_at:
          anyOf:
          - type: string
            format: date-time
          - type: 'null'
          title: Started At
        finished_at:
          anyOf:
          - type: string
            format: date-time
          - type: 'null'
          title: Finished At
        error:
          anyOf:
          - $ref: '#/components/schemas/JobFailure'
          - type: 'null'
        kind:
          type: string
          title: Kind
        fits:
          items:
            type: string
          type: array
          title: Fits
      type: object
      required:
      - id
      - status
      - usable
      - queue
      - progress
      - phase
      - dataset
      - request
      - attempts
      - created_at
      - started_at
      - finished_at
      - error
      - kind
      - fits
      title: AnalysisSummary
    CommunitySpec:
      properties:
        correlated_intercepts:
          type: boolean
          title: Correlated Intercepts
          description: Whether the species' occupancy and detection intercepts are correlated.
          default: false
        max_species:
          anyOf:
          - type: integer
            minimum: 2.0
          - type: 'null'
          title: Max Species
          description: Estimates `total_species` by data augmentation, adding undetected species up to this total.
        shared_groups:
          items:
            type: string
            maxLength: 500
          type: array
          title: Shared Groups
          description: Groups whose random effects all species share. By default they are species-specific.
          default: []
      additionalProperties: false
      type: object
      title: CommunitySpec
      description: Options of a community model, in which each species' coefficients vary around community means.
    ComparisonResult:
      properties:
        version:
          type: integer
          const: 1
          title: Version
          default: 1
        usable:
          type: boolean
          title: Usable
          description: False if an input fit is not usable, or if the analysis has a blocking finding.
        findings:
          items:
            $ref: '#/components/schemas/Finding'
          type: array
          title: Findings
        tables:
          additionalProperties:
            type: integer
          type: object
          title: Tables
          description: The row count of each table. The result includes the first 100,000 rows; the download includes
            all rows.
        rows:
          items:
            additionalProperties:
              anyOf:
              - type: boolean
              - type: integer
              - type: number
              - type: string
              - type: 'null'
            type: object
          type: array
          title: Rows
        criterion:
          type: string
          enum:
          - elpd_loo
          - waic
          - dic
          - aic
          - aicc
          - elpd_kfold
          title: Criterion
      type: object
      required:
      - version
      - usable
      - findings
      - tables
      - rows
      - criterion
      title: ComparisonResult
    CovariateLevel:
      type: string
      enum:
      - site
      - season
      - visit
      title: CovariateLevel
      description: The level at which a covariate varies, from coarsest to finest.
    CovariateSummary:
      properties:
        name:
          type: string
          title: Name
        level:
          $ref: '#/components/schemas/CovariateLevel'
          description: The coarsest level within which the covariate is constant.
        type:
          type: string
          enum:
          - number
          - text
          title: Type
        missing:
          type: integer
          title: Missing
          description: The number of sites or visits with a missing value.
        unit:
          anyOf:
          - type: string
            enum:
            - day_of_year
            - minutes
          - type: 'null'
          title: Unit
          description: Set if the covariate was parsed from dates or times.
      type: object
      required:
      - name
      - level
      - type
      - missing
      title: CovariateSummary
    CreateFitRequest:
      properties:
        where:
          additionalProperties:
            anyOf:
            - type: boolean
            - type: number
            - type: string
              maxLength: 500
            - items:
                anyOf:
                - type: boolean
                - type: number
                - type: string
                  maxLength: 500
              type: array
              minItems: 1
            - $ref: '#/components/schemas/ValueRange'
          propertyNames:
            maxLength: 500
          type: object
          title: Where
          description: Filters rows before covariates are scaled. Maps a column to a value, a list of values or
            a range.
          default: {}
        missing:
          type: string
          enum:
          - refuse
          - drop
          title: Missing
          description: Whether a missing value of a model covariate rejects the request or drops the row.
          default: refuse
        model:
          $ref: '#/components/schemas/ModelSpec'
        method:
          oneOf:
          - $ref: '#/components/schemas/NutsOptions'
          - $ref: '#/components/schemas/MleOptions'
          title: Method
          discriminator:
            propertyName: name
            mapping:
              mle: '#/components/schemas/MleOptions'
              nuts: '#/components/schemas/NutsOptions'
        interval:
          type: number
          maximum: 0.9999
          minimum: 0.01
          title: Interval
          description: The level of each credible or confidence interval.
          default: 0.95
        dataset:
          type: string
          maxLength: 100
          title: Dataset
          description: The id of a dataset.
        time_limit:
          anyOf:
          - type: number
            exclusiveMinimum: 0.0
          - type: 'null'
          title: Time Limit
          description: Maximum run time in seconds, after which the job fails.
      additionalProperties: false
      type: object
      required:
      - dataset
      title: CreateFitRequest
    CreateWebhookRequest:
      properties:
        url:
          type: string
          maxLength: 2083
          minLength: 1
          format: uri
          title: Url
          examples:
          - https://lab.example/occupancy
        events:
          items:
            type: string
            enum:
            - job.succeeded
            - job.failed
            - job.cancelled
            - run.published
            - run.skipped
            - run.unusable
            - run.failed
          type: array
          minItems: 1
          title: Events
          default:
          - job.succeeded
          - job.failed
          - job.cancelled
          - run.published
          - run.skipped
          - run.unusable
          - run.failed
      additionalProperties: false
      type: object
      required:
      - url
      title: CreateWebhookRequest
    CurveResult:
      properties:
        version:
          type: integer
          const: 1
          title: Version
          default: 1
        usable:
          type: boolean
          title: Usable
          description: False if an input fit is not usable, or if the analysis has a blocking finding.
        findings:
          items:
            $ref: '#/components/schemas/Finding'
          type: array
          title: Findings
        tables:
          additionalProperties:
            type: integer
          type: object
          title: Tables
          description: The row count of each table. The result includes the first 100,000 rows; the download includes
            all rows.
        rows:
          items:
            additionalProperties:
              anyOf:
              - type: boolean
              - type: integer
              - type: number
              - type: string
              - type: 'null'
            type: object
          type: array
          title: Rows
        peak:
          anyOf:
          - type: number
          - type: integer
          - type: string
          - type: 'null'
          title: Peak
          description: 'The covariate value at the maximum of the first curve: a species or the community mean.'
        peaks:
          items:
            additionalProperties:
              anyOf:
              - type: boolean
              - type: integer
              - type: number
              - type: string
              - type: 'null'
            type: object
          type: array
          title: Peaks
        held:
          items:
            additionalProperties:
              anyOf:
              - type: boolean
              - type: integer
              - type: number
              - type: string
              - type: 'null'
            type: object
          type: array
          title: Held
          description: The fixed values of the other covariates in the first curve.
      type: object
      required:
      - version
      - usable
      - findings
      - tables
      - rows
      - peak
      - peaks
      - held
      title: CurveResult
    DataSummary:
      properties:
        species:
          type: integer
          title: Species
        sites:
          type: integer
          title: Sites
        visits:
          type: integer
          title: Visits
        detections:
          type: integer
          title: Detections
        sites_with_detection:
          type: integer
          title: Sites With Detection
        dropped:
          items:
            $ref: '#/components/schemas/DroppedRow'
          type: array
          title: Dropped
        notes:
          items:
            type: string
          type: array
          title: Notes
      type: object
      required:
      - species
      - sites
      - visits
      - detections
      - sites_with_detection
      - dropped
      - notes
      title: DataSummary
    DatasetEdits:
      properties:
        tables:
          patternProperties:
            ^[^\x00]*$:
              $ref: '#/components/schemas/TableEdits'
          propertyNames:
            maxLength: 500
            minLength: 1
          type: object
          minProperties: 1
          title: Tables
          description: The edits for each table role.
        layout:
          $ref: '#/components/schemas/Layout'
          description: Fields that override those of the dataset's layout.
      additionalProperties: false
      type: object
      required:
      - tables
      title: DatasetEdits
    DatasetPreview:
      properties:
        fingerprint:
          type: string
          title: Fingerprint
          description: SHA-256 of the content, independent of file format and row order.
        counts:
          $ref: '#/components/schemas/SurveyCounts'
        species:
          items:
            type: string
          type: array
          title: Species
        covariates:
          items:
            $ref: '#/components/schemas/CovariateSummary'
          type: array
          title: Covariates
        traits:
          items:
            $ref: '#/components/schemas/TraitSummary'
          type: array
          title: Traits
          description: The columns of the `species` table.
        notes:
          items:
            type: string
          type: array
          title: Notes
          description: Decisions made during import, and rows that were excluded.
        tables:
          additionalProperties:
            items:
              additionalProperties:
                anyOf:
                - type: string
                - type: boolean
                - type: integer
                - type: number
                - type: 'null'
              type: object
            type: array
          type: object
          title: Tables
          description: The first 20 rows of each tidy table, as used for fitting.
      type: object
      required:
      - fingerprint
      - counts
      - species
      - covariates
      - traits
      - notes
      - tables
      title: DatasetPreview
    DatasetRecord:
      properties:
        fingerprint:
          type: string
          title: Fingerprint
          description: SHA-256 of the content, independent of file format and row order.
        counts:
          $ref: '#/components/schemas/SurveyCounts'
        species:
          items:
            type: string
          type: array
          title: Species
        covariates:
          items:
            $ref: '#/components/schemas/CovariateSummary'
          type: array
          title: Covariates
        traits:
          items:
            $ref: '#/components/schemas/TraitSummary'
          type: array
          title: Traits
          description: The columns of the `species` table.
        notes:
          items:
            type: string
          type: array
          title: Notes
          description: Decisions made during import, and rows that were excluded.
        id:
          type: string
          title: Id
        created_at:
          type: string
          format: date-time
          title: Created At
        series:
          type: string
          title: Series
          description: The id of the first version of this dataset.
        version:
          type: integer
          title: Version
        source:
          anyOf:
          - type: string
          - type: 'null'
          title: Source
          description: The name of the data source, if this dataset is a snapshot.
      type: object
      required:
      - fingerprint
      - counts
      - species
      - covariates
      - traits
      - notes
      - id
      - created_at
      - series
      - version
      - source
      title: DatasetRecord
    DatasetUpload:
      additionalProperties:
        oneOf:
        - items:
            additionalProperties:
              anyOf:
              - type: string
              - type: boolean
              - type: integer
              - type: number
              - type: 'null'
            type: object
          type: array
        - items:
            items:
              anyOf:
              - type: string
              - type: boolean
              - type: integer
              - type: number
              - type: 'null'
            type: array
          type: array
        - additionalProperties:
            items:
              anyOf:
              - type: string
              - type: boolean
              - type: integer
              - type: number
              - type: 'null'
            type: array
          type: object
      description: Tables by role. Each `visit_covariate.NAME` is a matrix shaped like `histories`.
      properties:
        layout:
          $ref: '#/components/schemas/Layout'
        visits:
          anyOf:
          - oneOf:
            - items:
                additionalProperties:
                  anyOf:
                  - type: string
                  - type: boolean
                  - type: integer
                  - type: number
                  - type: 'null'
                type: object
              type: array
            - items:
                items:
                  anyOf:
                  - type: string
                  - type: boolean
                  - type: integer
                  - type: number
                  - type: 'null'
                type: array
              type: array
            - additionalProperties:
                items:
                  anyOf:
                  - type: string
                  - type: boolean
                  - type: integer
                  - type: number
                  - type: 'null'
                type: array
              type: object
          - type: 'null'
          default: null
          description: One row per visit.
          title: Visits
        histories:
          anyOf:
          - oneOf:
            - items:
                additionalProperties:
                  anyOf:
                  - type: string
                  - type: boolean
                  - type: integer
                  - type: number
                  - type: 'null'
                type: object
              type: array
            - items:
                items:
                  anyOf:
                  - type: string
                  - type: boolean
                  - type: integer
                  - type: number
                  - type: 'null'
                type: array
              type: array
            - additionalProperties:
                items:
                  anyOf:
                  - type: string
                  - type: boolean
                  - type: integer
                  - type: number
                  - type: 'null'
                type: array
              type: object
          - type: 'null'
          default: null
          description: One row per site and one column per occasion, or a PRESENCE or MARK file.
          title: Histories
        detections:
          anyOf:
          - oneOf:
            - items:
                additionalProperties:
                  anyOf:
                  - type: string
                  - type: boolean
                  - type: integer
                  - type: number
                  - type: 'null'
                type: object
              type: array
            - items:
                items:
                  anyOf:
                  - type: string
                  - type: boolean
                  - type: integer
                  - type: number
                  - type: 'null'
                type: array
              type: array
            - additionalProperties:
                items:
                  anyOf:
                  - type: string
                  - type: boolean
                  - type: integer
                  - type: number
                  - type: 'null'
                type: array
              type: object
          - type: 'null'
          default: null
          description: One row per species record. Every other completed visit is a non-detection.
          title: Detections
        effort:
          anyOf:
          - oneOf:
            - items:
                additionalProperties:
                  anyOf:
                  - type: string
                  - type: boolean
                  - type: integer
                  - type: number
                  - type: 'null'
                type: object
              type: array
            - items:
                items:
                  anyOf:
                  - type: string
                  - type: boolean
                  - type: integer
                  - type: number
                  - type: 'null'
                type: array
              type: array
            - additionalProperties:
                items:
                  anyOf:
                  - type: string
                  - type: boolean
                  - type: integer
                  - type: number
                  - type: 'null'
                type: array
              type: object
          - type: 'null'
          default: null
          description: A matrix shaped like `histories`. Zero effort means that there was no visit.
          title: Effort
        sites:
          anyOf:
          - oneOf:
            - items:
                additionalProperties:
                  anyOf:
                  - type: string
                  - type: boolean
                  - type: integer
                  - type: number
                  - type: 'null'
                type: object
              type: array
            - items:
                items:
                  anyOf:
                  - type: string
                  - type: boolean
                  - type: integer
                  - type: number
                  - type: 'null'
                type: array
              type: array
            - additionalProperties:
                items:
                  anyOf:
                  - type: string
                  - type: boolean
                  - type: integer
                  - type: number
                  - type: 'null'
                type: array
              type: object
          - type: 'null'
          default: null
          description: 'One row per site: covariates, joined by id.'
          title: Sites
        site_seasons:
          anyOf:
          - oneOf:
            - items:
                additionalProperties:
                  anyOf:
                  - type: string
                  - type: boolean
                  - type: integer
                  - type: number
                  - type: 'null'
                type: object
              type: array
            - items:
                items:
                  anyOf:
                  - type: string
                  - type: boolean
                  - type: integer
                  - type: number
                  - type: 'null'
                type: array
              type: array
            - additionalProperties:
                items:
                  anyOf:
                  - type: string
                  - type: boolean
                  - type: integer
                  - type: number
                  - type: 'null'
                type: array
              type: object
          - type: 'null'
          default: null
          description: 'One row per site and season: covariates, joined by both ids.'
          title: Site Seasons
        species:
          anyOf:
          - oneOf:
            - items:
                additionalProperties:
                  anyOf:
                  - type: string
                  - type: boolean
                  - type: integer
                  - type: number
                  - type: 'null'
                type: object
              type: array
            - items:
                items:
                  anyOf:
                  - type: string
                  - type: boolean
                  - type: integer
                  - type: number
                  - type: 'null'
                type: array
              type: array
            - additionalProperties:
                items:
                  anyOf:
                  - type: string
                  - type: boolean
                  - type: integer
                  - type: number
                  - type: 'null'
                type: array
              type: object
          - type: 'null'
          default: null
          description: 'One row per species: traits, joined by id.'
          title: Species
        deployments:
          anyOf:
          - oneOf:
            - items:
                additionalProperties:
                  anyOf:
                  - type: string
                  - type: boolean
                  - type: integer
                  - type: number
                  - type: 'null'
                type: object
              type: array
            - items:
                items:
                  anyOf:
                  - type: string
                  - type: boolean
                  - type: integer
                  - type: number
                  - type: 'null'
                type: array
              type: array
            - additionalProperties:
                items:
                  anyOf:
                  - type: string
                  - type: boolean
                  - type: integer
                  - type: number
                  - type: 'null'
                type: array
              type: object
          - type: 'null'
          default: null
          description: One row per camera deployment. The camera records are sent as `detections`.
          title: Deployments
      title: DatasetUpload
      type: object
    DefaultPrior:
      properties:
        'on':
          type: string
          title: 'On'
        prior:
          type: string
          title: Prior
        applies_to:
          type: string
          title: Applies To
      type: object
      required:
      - 'on'
      - prior
      - applies_to
      title: DefaultPrior
      description: A prior of the kind `on`, in Stan syntax, with a description of the quantity that it applies
        to.
    Delivery:
      properties:
        id:
          type: string
          title: Id
          description: Sent as the `webhook-id` header in every attempt.
        created_at:
          type: string
          format: date-time
          title: Created At
        payload:
          additionalProperties: true
          type: object
          title: Payload
        status:
          $ref: '#/components/schemas/DeliveryStatus'
        due_at:
          anyOf:
          - type: string
            format: date-time
          - type: 'null'
          title: Due At
          description: The time of the next attempt.
        attempts:
          items:
            $ref: '#/components/schemas/DeliveryAttempt'
          type: array
          title: Attempts
      type: object
      required:
      - id
      - created_at
      - payload
      - status
      - due_at
      - attempts
      title: Delivery
    DeliveryAttempt:
      properties:
        at:
          type: string
          format: date-time
          title: At
        status_code:
          anyOf:
          - type: integer
          - type: 'null'
          title: Status Code
        error:
          anyOf:
          - type: string
          - type: 'null'
          title: Error
      type: object
      required:
      - at
      - status_code
      - error
      title: DeliveryAttempt
    DeliveryStatus:
      type: string
      enum:
      - pending
      - delivered
      - failed
      title: DeliveryStatus
    DroppedRow:
      properties:
        site:
          type: string
          title: Site
        season:
          anyOf:
          - type: integer
          - type: number
          - type: string
          title: Season
        visit:
          anyOf:
          - type: integer
          - type: number
          - type: string
          title: Visit
        column:
          type: string
          title: Column
      type: object
      required:
      - site
      - season
      - visit
      - column
      title: DroppedRow
      description: A visit excluded from the fit because a covariate that the model uses is missing.
    ErrorDetail:
      description: 'One validation error: its message, its location in the input, and advice on correcting it.'
      properties:
        message:
          title: Message
          type: string
        advice:
          anyOf:
          - type: string
          - type: 'null'
          default: null
          title: Advice
        field:
          anyOf:
          - type: string
          - type: 'null'
          default: null
          title: Field
        table:
          anyOf:
          - type: string
          - type: 'null'
          default: null
          title: Table
        row:
          anyOf:
          - type: integer
          - type: 'null'
          default: null
          title: Row
        site:
          anyOf:
          - type: string
          - type: 'null'
          default: null
          title: Site
        column:
          anyOf:
          - type: string
          - type: 'null'
          default: null
          title: Column
        value:
          anyOf:
          - type: string
          - type: 'null'
          default: null
          title: Value
      required:
      - message
      title: ErrorDetail
      type: object
    EstimateChange:
      properties:
        name:
          type: string
          title: Name
        before:
          type: number
          title: Before
        after:
          type: number
          title: After
        sd:
          anyOf:
          - type: number
          - type: 'null'
          title: Sd
          description: The standard deviation of the new estimate, as a scale for the change.
        monte_carlo_error:
          type: number
          title: Monte Carlo Error
          description: The Monte Carlo standard error of the difference.
      type: object
      required:
      - name
      - before
      - after
      - sd
      - monte_carlo_error
      title: EstimateChange
    EstimateChanges:
      properties:
        compared:
          type: integer
          title: Compared
        moved:
          type: integer
          title: Moved
        added:
          type: integer
          title: Added
          description: Parameters absent from the previous fit, such as a new observer's random effect.
        removed:
          type: integer
          title: Removed
        largest:
          items:
            $ref: '#/components/schemas/EstimateChange'
          type: array
          title: Largest
          description: Up to 200 changes, in descending order of size in units of `sd`.
      type: object
      required:
      - compared
      - moved
      - added
      - removed
      - largest
      title: EstimateChanges
    FamilyInfo:
      properties:
        name:
          type: string
          title: Name
        summary:
          type: string
          title: Summary
        state:
          $ref: '#/components/schemas/StateKind'
        observation:
          $ref: '#/components/schemas/ObservationKind'
        formulas:
          items:
            $ref: '#/components/schemas/PredictorInfo'
          type: array
          title: Formulas
        default_priors:
          items:
            $ref: '#/components/schemas/DefaultPrior'
          type: array
          title: Default Priors
        combines_with:
          items:
            $ref: '#/components/schemas/FeatureInfo'
          type: array
          title: Combines With
        refuses:
          additionalProperties:
            type: string
          propertyNames:
            $ref: '#/components/schemas/ModelFeature'
          type: object
          title: Refuses
          description: Unsupported features, each with the reason.
      type: object
      required:
      - name
      - summary
      - state
      - observation
      - formulas
      - default_priors
      - combines_with
      - refuses
      title: FamilyInfo
      description: A model family, with its predictors, default priors and supported features.
    FeatureInfo:
      properties:
        name:
          $ref: '#/components/schemas/ModelFeature'
        field:
          type: string
          title: Field
          description: The request field that enables the feature.
        needs:
          items:
            $ref: '#/components/schemas/ModelFeature'
          type: array
          title: Needs
        not_with:
          additionalProperties:
            type: string
          propertyNames:
            $ref: '#/components/schemas/ModelFeature'
          type: object
          title: Not With
          description: Incompatible features, each with the reason.
      type: object
      required:
      - name
      - field
      - needs
      - not_with
      title: FeatureInfo
      description: A supported feature, with its prerequisites and conflicts.
    FileLayout:
      properties:
        sheets:
          patternProperties:
            ^[^\x00]*$:
              type: string
              maxLength: 500
              minLength: 1
              pattern: ^[^\x00]*$
          propertyNames:
            maxLength: 500
            minLength: 1
          type: object
          maxProperties: 200
          title: Sheets
          description: Maps a table role to its sheet in the uploaded workbook.
          default: {}
        header_rows:
          patternProperties:
            ^[^\x00]*$:
              items:
                type: integer
                maximum: 100.0
                minimum: 1.0
              type: array
              maxItems: 2
          propertyNames:
            maxLength: 500
            minLength: 1
          type: object
          title: Header Rows
          description: Maps a table role to its one or two header row numbers, or `[]` for no header. All subsequent
            rows are read as data.
          default: {}
        missing:
          anyOf:
          - items:
              anyOf:
              - type: number
              - type: string
            type: array
            maxItems: 100
          - type: 'null'
          title: Missing
          description: Additional missing-value codes, such as `[99]`. `[]` declares that there are none.
        decimal_mark:
          anyOf:
          - type: string
            enum:
            - .
            - ','
          - type: 'null'
          title: Decimal Mark
          description: The decimal separator, for ambiguous numbers such as 1,234 and 1.234.
        date_order:
          anyOf:
          - type: string
            enum:
            - dmy
            - mdy
            - ymd
          - type: 'null'
          title: Date Order
          description: Defaults to the order that is valid for every date in the table.
      additionalProperties: false
      type: object
      title: FileLayout
      description: Options for parsing files and cell values.
    Finding:
      properties:
        code:
          type: string
          title: Code
        species:
          anyOf:
          - type: string
          - type: 'null'
          title: Species
        blocking:
          type: boolean
          title: Blocking
          description: Whether the finding makes the fit unusable.
        message:
          type: string
          title: Message
        advice:
          type: string
          title: Advice
      type: object
      required:
      - code
      - species
      - blocking
      - message
      - advice
      title: Finding
    FitJob:
      properties:
        id:
          type: string
          title: Id
        status:
          $ref: '#/components/schemas/JobStatus'
        usable:
          anyOf:
          - type: boolean
          - type: 'null'
          title: Usable
          description: Whether the result passed its diagnostic checks. Null until the job succeeds.
        queue:
          $ref: '#/components/schemas/Queue'
        progress:
          type: number
          title: Progress
          description: The fraction completed, from 0 to 1.
        phase:
          anyOf:
          - type: string
          - type: 'null'
          title: Phase
          description: The current phase of a running job.
        dataset:
          anyOf:
          - type: string
          - type: 'null'
          title: Dataset
        request:
          additionalProperties: true
          type: object
          title: Request
        attempts:
          type: integer
          title: Attempts
        created_at:
          type: string
          format: date-time
          title: Created At
        started_at:
          anyOf:
          - type: string
            format: date-time
          - type: 'null'
          title: Started At
        finished_at:
          anyOf:
          - type: string
            format: date-time
          - type: 'null'
          title: Finished At
        error:
          anyOf:
          - $ref: '#/components/schemas/JobFailure'
          - type: 'null'
        result:
          anyOf:
          - $ref: '#/components/schemas/FitResult'
          - type: 'null'
          description: Present once the job has succeeded.
      type: object
      required:
      - id
      - status
      - usable
      - queue
      - progress
      - phase
      - dataset
      - request
      - attempts
      - created_at
      - started_at
      - finished_at
      - error
      - result
      title: FitJob
    FitResult:
      properties:
        version:
          type: integer
          const: 1
          title: Version
          default: 1
        verdict:
          $ref: '#/components/schemas/Verdict'
        parameters:
          items:
            $ref: '#/components/schemas/ParameterSummary'
          type: array
          title: Parameters
        diagnostics:
          anyOf:
          - $ref: '#/components/schemas/SamplerDiagnostics'
          - $ref: '#/components/schemas/OptimiserDiagnostics'
          title: Diagnostics
          description: Without pooling, the worst value of each diagnostic across species.
        criteria:
          anyOf:
          - $ref: '#/components/schemas/InformationCriteria'
          - type: 'null'
        data:
          $ref: '#/components/schemas/DataSummary'
        by_species:
          anyOf:
          - items:
              $ref: '#/components/schemas/SpeciesResult'
            type: array
          - type: 'null'
          title: By Species
          description: 'Per-species results, with `pooling: none`.'
        provenance:
          $ref: '#/components/schemas/Provenance'
        timings:
          additionalProperties:
            type: number
          type: object
          title: Timings
          description: Seconds spent in each phase.
      type: object
      required:
      - version
      - verdict
      - parameters
      - diagnostics
      - criteria
      - data
      - by_species
      - provenance
      - timings
      title: FitResult
    GroupDesign:
      properties:
        name:
          type: string
          title: Name
        levels:
          items:
            items:
              type: string
            type: array
          type: array
          title: Levels
          description: For each level, its label in each grouping column.
        coefficients:
          items:
            type: string
          type: array
          title: Coefficients
        by_species:
          type: boolean
          title: By Species
          description: Whether each species of a community has separate random effects.
        basis:
          anyOf:
          - $ref: '#/components/schemas/PSplineBasis'
          - $ref: '#/components/schemas/HsgpBasis'
          - type: 'null'
          title: Basis
          description: The basis of a smooth term or spatial field. Its levels are the basis functions.
      type: object
      required:
      - name
      - levels
      - coefficients
      - by_species
      title: GroupDesign
      description: The levels and coefficients of one random-effect term.
    Health:
      properties:
        status:
          type: string
          const: ok
          title: Status
      type: object
      required:
      - status
      title: Health
    HsgpBasis:
      properties:
        kind:
          type: string
          const: field
          title: Kind
          default: field
        plane:
          $ref: '#/components/schemas/MapProjection'
        low:
          prefixItems:
          - type: number
          - type: number
          type: array
          maxItems: 2
          minItems: 2
          title: Low
          description: With `high`, the corners of the sites' bounding box in projected coordinates.
        high:
          prefixItems:
          - type: number
          - type: number
          type: array
          maxItems: 2
          minItems: 2
          title: High
        resolution:
          type: number
          title: Resolution
          description: The shortest range that the basis functions resolve.
        counts:
          prefixItems:
          - type: integer
          - type: integer
          type: array
          maxItems: 2
          minItems: 2
          title: Counts
      type: object
      required:
      - plane
      - low
      - high
      - resolution
      - counts
      title: HsgpBasis
      description: The Hilbert-space Gaussian process basis of a spatial field.
    InformationCriteria:
      properties:
        log_likelihood:
          anyOf:
          - type: number
          - type: 'null'
          title: Log Likelihood
        parameters:
          type: integer
          title: Parameters
        aic:
          anyOf:
          - type: number
          - type: 'null'
          title: Aic
        aicc:
          anyOf:
          - type: number
          - type: 'null'
          title: Aicc
          description: The sample size is the number of sites.
      type: object
      required:
      - log_likelihood
      - parameters
      - aic
      - aicc
      title: InformationCriteria
    InformationCriteriaRequest:
      properties:
        seed:
          type: integer
          exclusiveMaximum: 9007199254740992.0
          minimum: 0.0
          title: Seed
          description: The random seed. Equal seeds give equal results.
          default: 1
        folds:
          anyOf:
          - type: integer
            maximum: 20.0
            minimum: 2.0
            description: Also runs cross-validation with this many folds of sites.
          - type: 'null'
          title: Folds
      additionalProperties: false
      type: object
      title: InformationCriteriaRequest
      description: WAIC, PSIS-LOO and DIC, or AIC; and k-fold cross-validation by site.
    InformationCriteriaResult:
      properties:
        version:
          type: integer
          const: 1
          title: Version
          default: 1
        usable:
          type: boolean
          title: Usable
          description: False if an input fit is not usable, or if the analysis has a blocking finding.
        findings:
          items:
            $ref: '#/components/schemas/Finding'
          type: array
          title: Findings
        tables:
          additionalProperties:
            type: integer
          type: object
          title: Tables
          description: The row count of each table. The result includes the first 100,000 rows; the download includes
            all rows.
        rows:
          items:
            additionalProperties:
              anyOf:
              - type: boolean
              - type: integer
              - type: number
              - type: string
              - type: 'null'
            type: object
          type: array
          title: Rows
        unit:
          type: string
          title: Unit
        units:
          type: integer
          title: Units
        waic:
          anyOf:
          - type: number
          - type: 'null'
          title: Waic
          description: On the deviance scale.
        waic_se:
          anyOf:
          - type: number
          - type: 'null'
          title: Waic Se
        p_waic:
          anyOf:
          - type: number
          - type: 'null'
          title: P Waic
        elpd_loo:
          anyOf:
          - type: number
          - type: 'null'
          title: Elpd Loo
        elpd_loo_se:
          anyOf:
          - type: number
          - type: 'null'
          title: Elpd Loo Se
        p_loo:
          anyOf:
          - type: number
          - type: 'null'
          title: P Loo
        max_pareto_k:
          anyOf:
          - type: number
          - type: 'null'
          title: Max Pareto K
        high_pareto_k:
          anyOf:
          - type: integer
          - type: 'null'
          title: High Pareto K
          description: The number of units with a Pareto k above 0.7.
        dic:
          anyOf:
          - type: number
          - type: 'null'
          title: Dic
        mean_deviance:
          anyOf:
          - type: number
          - type: 'null'
          title: Mean Deviance
        elpd_kfold:
          anyOf:
          - type: number
          - type: 'null'
          title: Elpd Kfold
        elpd_kfold_se:
          anyOf:
          - type: number
          - type: 'null'
          title: Elpd Kfold Se
        log_likelihood:
          anyOf:
          - type: number
          - type: 'null'
          title: Log Likelihood
        parameters:
          anyOf:
          - type: integer
          - type: 'null'
          title: Parameters
        aic:
          anyOf:
          - type: number
          - type: 'null'
          title: Aic
        aicc:
          anyOf:
          - type: number
          - type: 'null'
          title: Aicc
      type: object
      required:
      - version
      - usable
      - findings
      - tables
      - rows
      - unit
      - units
      - waic
      - waic_se
      - p_waic
      - elpd_loo
      - elpd_loo_se
      - p_loo
      - max_pareto_k
      - high_pareto_k
      - dic
      - mean_deviance
      - elpd_kfold
      - elpd_kfold_se
      - log_likelihood
      - parameters
      - aic
      - aicc
      title: InformationCriteriaResult
    JobFailure:
      properties:
        code:
          type: string
          enum:
          - time_limit
          - bad_input
          - crashed
          - not_stored
          title: Code
        message:
          type: string
          title: Message
      type: object
      required:
      - code
      - message
      title: JobFailure
    JobStatus:
      type: string
      enum:
      - queued
      - running
      - succeeded
      - failed
      - cancelled
      title: JobStatus
    JobSummary:
      properties:
        id:
          type: string
          title: Id
        status:
          $ref: '#/components/schemas/JobStatus'
        usable:
          anyOf:
          - type: boolean
          - type: 'null'
          title: Usable
          description: Whether the result passed its diagnostic checks. Null until the job succeeds.
        queue:
          $ref: '#/components/schemas/Queue'
        progress:
          type: number
          title: Progress
          description: The fraction completed, from 0 to 1.
        phase:
          anyOf:
          - type: string
          - type: 'null'
          title: Phase
          description: The current phase of a running job.
        dataset:
          anyOf:
          - type: string
          - type: 'null'
          title: Dataset
        request:
          additionalProperties: true
          type: object
          title: Request
        attempts:
          type: integer
          title: Attempts
        created_at:
          type: string
          format: date-time
          title: Created At
        started_at:
          anyOf:
          - type: string
            format: date-time
          - type: 'null'
          title: Started At
        finished_at:
          anyOf:
          - type: string
            format: date-time
          - type: 'null'
          title: Finished At
        error:
          anyOf:
          - $ref: '#/components/schemas/JobFailure'
          - type: 'null'
      type: object
      required:
      - id
      - status
      - usable
      - queue
      - progress
      - phase
      - dataset
      - request
      - attempts
      - created_at
      - started_at
      - finished_at
      - error
      title: JobSummary
    LatentStateRequest:
      properties:
        seed:
          type: integer
          exclusiveMaximum: 9007199254740992.0
          minimum: 0.0
          title: Seed
          description: The random seed. Equal seeds give equal results.
          default: 1
        species:
          anyOf:
          - items:
              type: string
              maxLength: 500
            type: array
            minItems: 1
          - type: 'null'
          title: Species
          description: Defaults to all species of the fit.
        interval:
          type: number
          maximum: 0.9999
          minimum: 0.01
          title: Interval
          description: The level of each credible or confidence interval.
          default: 0.95
        sites:
          anyOf:
          - items:
              type: string
              maxLength: 500
            type: array
            minItems: 1
          - type: 'null'
          title: Sites
          description: 'For `trend`: the fixed set of sites. Defaults to all sites of the fit.'
        strata:
          anyOf:
          - type: string
            maxLength: 500
          - type: 'null'
          title: Strata
          description: A site covariate. The index is also computed for each of its levels.
        weights:
          anyOf:
          - type: string
            maxLength: 500
          - additionalProperties:
              type: number
              minimum: 0.0
            propertyNames:
              maxLength: 500
            type: object
          - type: 'null'
          title: Weights
          description: A site covariate; or a weight for each stratum, such as its area, which is divided equally
            among its sites.
        periods:
          anyOf:
          - items:
              prefixItems:
              - anyOf:
                - type: number
                - type: string
                  maxLength: 500
              - anyOf:
                - type: number
                - type: string
                  maxLength: 500
              type: array
              maxItems: 2
              minItems: 2
            type: array
            maxItems: 1000
            minItems: 1
          - type: 'null'
          title: Periods
          description: Pairs of seasons to compare. Defaults to the first and the last season, and each consecutive
            pair.
        quantity:
          type: string
          enum:
          - sites
          - occupied_sites
          - richness
          - trend
          - abundance
          - total_abundance
          title: Quantity
        unvisited:
          type: boolean
          title: Unvisited
          description: Whether a site is included in the seasons in which it was not visited.
          default: true
      additionalProperties: false
      type: object
      required:
      - quantity
      title: LatentStateRequest
      description: Latent occupancy or abundance states, conditional on the data.
    LatentStateResult:
      properties:
        version:
          type: integer
          const: 1
          title: Version
          default: 1
        usable:
          type: boolean
          title: Usable
          description: False if an input fit is not usable, or if the analysis has a blocking finding.
        findings:
          items:
            $ref: '#/components/schemas/Finding'
          type: array
          title: Findings
        tables:
          additionalProperties:
            type: integer
          type: object
          title: Tables
          description: The row count of each table. The result includes the first 100,000 rows; the download includes
            all rows.
        rows:
          items:
            additionalProperties:
              anyOf:
              - type: boolean
              - type: integer
              - type: number
              - type: string
              - type: 'null'
            type: object
          type: array
          title: Rows
        changes:
          items:
            additionalProperties:
              anyOf:
              - type: boolean
              - type: integer
              - type: number
              - type: string
              - type: 'null'
            type: object
          type: array
          title: Changes
          description: 'For `trend`: the change of the index in each period.'
          default: []
        turnover:
          items:
            additionalProperties:
              anyOf:
              - type: boolean
              - type: integer
              - type: number
              - type: string
              - type: 'null'
            type: object
          type: array
          title: Turnover
          description: 'For `trend`: the turnover in each later season.'
          default: []
      type: object
      required:
      - version
      - usable
      - findings
      - tables
      - rows
      - changes
      - turnover
      title: LatentStateResult
    LatestRunResponse:
      properties:
        stale:
          type: boolean
          title: Stale
          description: Check this flag before treating the estimates as current.
        stale_reason:
          anyOf:
          - type: string
          - type: 'null'
          title: Stale Reason
        run:
          $ref: '#/components/schemas/ScheduleRun'
        fit:
          $ref: '#/components/schemas/FitJob'
      type: object
      required:
      - stale
      - stale_reason
      - run
      - fit
      title: LatestRunResponse
    Layout:
      properties:
        sheets:
          patternProperties:
            ^[^\x00]*$:
              type: string
              maxLength: 500
              minLength: 1
              pattern: ^[^\x00]*$
          propertyNames:
            maxLength: 500
            minLength: 1
          type: object
          maxProperties: 200
          title: Sheets
          description: Maps a table role to its sheet in the uploaded workbook.
          default: {}
        header_rows:
          patternProperties:
            ^[^\x00]*$:
              items:
                type: integer
                maximum: 100.0
                minimum: 1.0
              type: array
              maxItems: 2
          propertyNames:
            maxLength: 500
            minLength: 1
          type: object
          title: Header Rows
          description: Maps a table role to its one or two header row numbers, or `[]` for no header. All subsequent
            rows are read as data.
          default: {}
        missing:
          anyOf:
          - items:
              anyOf:
              - type: number
              - type: string
            type: array
            maxItems: 100
          - type: 'null'
          title: Missing
          description: Additional missing-value codes, such as `[99]`. `[]` declares that there are none.
        decimal_mark:
          anyOf:
          - type: string
            enum:
            - .
            - ','
          - type: 'null'
          title: Decimal Mark
          description: The decimal separator, for ambiguous numbers such as 1,234 and 1.234.
        date_order:
          anyOf:
          - type: string
            enum:
            - dmy
            - mdy
            - ymd
          - type: 'null'
          title: Date Order
          description: Defaults to the order that is valid for every date in the table.
        site:
          anyOf:
          - type: string
            maxLength: 500
            minLength: 1
            pattern: ^[^\x00]*$
          - patternProperties:
              ^[^\x00]*$:
                type: string
                maxLength: 500
                minLength: 1
                pattern: ^[^\x00]*$
            propertyNames:
              maxLength: 500
              minLength: 1
            type: object
          - type: 'null'
          title: Site
          description: The site id column, or a mapping from table role to its site id column.
        season:
          anyOf:
          - type: string
            maxLength: 500
            minLength: 1
            pattern: ^[^\x00]*$
          - type: 'null'
          title: Season
          description: The season column; null for a single season.
        visit:
          anyOf:
          - type: string
            maxLength: 500
            minLength: 1
            pattern: ^[^\x00]*$
          - type: 'null'
          title: Visit
          description: The visit id column in `visits` and `detections`.
        species:
          anyOf:
          - type: string
            maxLength: 500
            minLength: 1
            pattern: ^[^\x00]*$
          - type: 'null'
          title: Species
          description: The species column in `detections` and `species`.
        responses:
          anyOf:
          - type: string
            maxLength: 500
            minLength: 1
            pattern: ^[^\x00]*$
          - items:
              type: string
              maxLength: 500
              minLength: 1
              pattern: ^[^\x00]*$
            type: array
            minItems: 1
          - patternProperties:
              ^[^\x00]*$:
                anyOf:
                - type: string
                  maxLength: 500
                  minLength: 1
                  pattern: ^[^\x00]*$
                - items:
                    type: string
                    maxLength: 500
                    minLength: 1
                    pattern: ^[^\x00]*$
                  type: array
                  minItems: 1
            propertyNames:
              maxLength: 500
              minLength: 1
            type: object
            minProperties: 1
          - type: 'null'
          title: Responses
          description: The response columns, or a mapping from species to its columns. With `detections`, the count
            column of that table; null if every row is a detection.
        visit_covariates:
          patternProperties:
            ^[^\x00]*$:
              anyOf:
              - type: string
                maxLength: 500
                minLength: 1
                pattern: ^[^\x00]*$
              - items:
                  type: string
                  maxLength: 500
                  minLength: 1
                  pattern: ^[^\x00]*$
                type: array
                minItems: 1
          propertyNames:
            maxLength: 500
            minLength: 1
          type: object
          title: Visit Covariates
          description: 'In `histories`: a mapping from covariate to its columns, one per occasion.'
          default: {}
        seasons:
          anyOf:
          - items:
              anyOf:
              - type: number
              - type: string
                maxLength: 500
                minLength: 1
                pattern: ^[^\x00]*$
            type: array
            minItems: 1
          - type: 'null'
          title: Seasons
          description: The seasons in order. In `histories` they partition the occasions.
        occasions_per_season:
          anyOf:
          - items:
              type: integer
              maximum: 1000000.0
              minimum: 1.0
            type: array
            minItems: 1
          - type: 'null'
          title: Occasions Per Season
          description: 'In `histories`: the number of occasions in each season, if these differ.'
        season_start:
          anyOf:
          - type: string
            pattern: ^[0-9]{2}-[0-9]{2}$
          - type: 'null'
          title: Season Start
          description: A month and day, such as `09-01`. Seasons are years that start on this day, labelled by their
            starting year. If seasons are defined otherwise, it only sets where day of year wraps.
        trials:
          anyOf:
          - type: integer
            maximum: 1000000000.0
            minimum: 1.0
          - type: string
            maxLength: 500
            minLength: 1
            pattern: ^[^\x00]*$
          - items:
              type: string
              maxLength: 500
              minLength: 1
              pattern: ^[^\x00]*$
            type: array
            minItems: 1
          - type: 'null'
          title: Trials
          description: 'An integer or a column: each response is the number of detections in that many exchangeable
            visits. In `histories`, one column per occasion is also accepted.'
        types:
          patternProperties:
            ^[^\x00]*$:
              type: string
              enum:
              - number
              - text
          propertyNames:
            maxLength: 500
            minLength: 1
          type: object
          title: Types
          description: Maps a column to its type, overriding type inference.
          default: {}
        ignore:
          items:
            type: string
            maxLength: 500
            minLength: 1
            pattern: ^[^\x00]*$
          type: array
          title: Ignore
          description: Columns to exclude from the covariates.
          default: []
        covariates:
          anyOf:
          - items:
              type: string
              maxLength: 500
              minLength: 1
              pattern: ^[^\x00]*$
            type: array
          - type: 'null'
          title: Covariates
          description: Names for the covariates of a MARK file, in order; `[]` if it has none.
        groups:
          anyOf:
          - type: integer
            minimum: 1.0
          - type: 'null'
          title: Groups
          description: The number of group frequencies in each record of a MARK file.
        occasion_days:
          anyOf:
          - type: number
            maximum: 3660.0
            minimum: 0.001
          - type: 'null'
          title: Occasion Days
          description: 'For cameras: the occasion length in days.'
        occasion_start:
          anyOf:
          - type: string
            enum:
            - site
            - common
          - type: string
            format: date
          title: Occasion Start
          description: 'For cameras: occasions start on each site''s first day, the earliest one, or a date.'
          default: site
        time_zone:
          anyOf:
          - type: string
            format: zoneinfo
          - type: 'null'
          title: Time Zone
          description: 'For cameras: the time zone of the camera clocks, such as `Europe/Brussels`.'
        keep:
          items:
            type: string
            enum:
            - machine_labels
            - higher_taxa
            - timestamp_issues
          type: array
          title: Keep
          description: 'For cameras: kinds of uncertain record to include.'
          default: []
      additionalProperties: false
      type: object
      title: Layout
      description: Column mapping. A selector is a name, a list, a glob (`date*`) or a range (`det1:det6`).
    Link:
      type: string
      enum:
      - logit
      - log
      - cloglog
      title: Link
    MapProjection:
      properties:
        longitude:
          anyOf:
          - type: integer
          - type: 'null'
          title: Longitude
          description: The index of the longitude coordinate, if coordinates are degrees. Distances are then in
            km.
        centre:
          prefixItems:
          - type: number
          - type: number
          type: array
          maxItems: 2
          minItems: 2
          title: Centre
        turn:
          type: number
          title: Turn
          description: The rotation, in radians, that minimises the sites' bounding box.
          default: 0
      type: object
      required:
      - longitude
      - centre
      title: MapProjection
      description: Centres and rotates coordinates, after an azimuthal equidistant projection if they are degrees.
    MleOptions:
      properties:
        name:
          type: string
          const: mle
          title: Name
        starts:
          anyOf:
          - type: integer
            maximum: 200.0
            minimum: 1.0
          - type: 'null'
          title: Starts
          description: The number of initial values for the optimiser. By default 8, or 3 with random effects. Five
            times as many are used if they reach different optima.
        seed:
          type: integer
          exclusiveMaximum: 9007199254740992.0
          minimum: 0.0
          title: Seed
          description: The random seed. Equal seeds give equal results.
          default: 1
      additionalProperties: false
      type: object
      required:
      - name
      title: MleOptions
      description: Maximum likelihood, with Wald confidence intervals.
    ModelComparisonRequest:
      properties:
        seed:
          type: integer
          exclusiveMaximum: 9007199254740992.0
          minimum: 0.0
          title: Seed
          description: The random seed. Equal seeds give equal results.
          default: 1
        fits:
          items:
            type: string
            maxLength: 500
          type: array
          maxItems: 50
          minItems: 2
          title: Fits
        criterion:
          anyOf:
          - type: string
            enum:
            - elpd_loo
            - waic
            - dic
            - aic
            - aicc
            - elpd_kfold
          - type: 'null'
          title: Criterion
          description: Defaults to `elpd_kfold` with `folds`, otherwise to `elpd_loo` or `aic`.
        folds:
          anyOf:
          - type: integer
            maximum: 20.0
            minimum: 2.0
            description: Also runs cross-validation with this many folds of sites.
          - type: 'null'
          title: Folds
      additionalProperties: false
      type: object
      required:
      - fits
      title: ModelComparisonRequest
      description: Ranks models that were fitted to the same responses.
    ModelFeature:
      type: string
      enum:
      - nuts
      - mle
      - trials
      - group_effects
      - random_walk
      - smooth
      - field
      - community
      - correlated_intercepts
      - traits
      - augmentation
      - shared_groups
      - no_pooling
      - selection
      - confirmations
      title: ModelFeature
      description: An optional model component or an inference method.
    ModelSpec:
      properties:
        family:
          type: string
          maxLength: 500
          title: Family
          default: occupancy
          examples:
          - occupancy
          - dynamic
          - binomial
          - royle_nichols
          - false_positive
        species:
          anyOf:
          - items:
              type: string
              maxLength: 500
            type: array
            minItems: 1
          - type: 'null'
          title: Species
          description: The species to fit. By default all in the dataset.
        pooling:
          type: string
          enum:
          - partial
          - none
          title: Pooling
          description: '`partial` fits several species as a community. `none` fits each separately.'
          default: partial
        community:
          $ref: '#/components/schemas/CommunitySpec'
        selection:
          anyOf:
          - $ref: '#/components/schemas/SelectionSpec'
          - type: 'null'
        formulas:
          additionalProperties:
            type: string
          propertyNames:
            maxLength: 500
          type: object
          title: Formulas
          description: Maps each predictor name to its formula. An omitted formula is `~ 1`.
          default: {}
        priors:
          items:
            $ref: '#/components/schemas/PriorSpec'
          type: array
          maxItems: 1000
          title: Priors
          default: []
        confirmed:
          anyOf:
          - type: string
            maxLength: 500
          - additionalProperties:
              type: string
              maxLength: 500
            propertyNames:
              maxLength: 500
            type: object
          - type: 'null'
          title: Confirmed
          description: 'For false positives: the column that is 1 where a detection is certain. For several species,
            an object that maps each species to its column.'
      additionalProperties: false
      type: object
      title: ModelSpec
      description: The family, species, formulas and priors of a model.
    NutsOptions:
      properties:
        name:
          type: string
          const: nuts
          title: Name
          default: nuts
        chains:
          anyOf:
          - type: integer
            maximum: 256.0
            minimum: 1.0
          - type: 'null'
          title: Chains
          description: The number of chains. By default 4, or up to 32 on a GPU.
        draws:
          type: integer
          maximum: 1000000.0
          minimum: 10.0
          title: Draws
          description: Draws per chain. More are taken if the diagnostics require them.
          default: 1000
        warmup:
          type: integer
          maximum: 100000.0
          minimum: 20.0
          title: Warmup
          description: Iterations of step-size adaptation.
          default: 100
        target_accept:
          anyOf:
          - type: number
            maximum: 0.999
            minimum: 0.5
          - type: 'null'
          title: Target Accept
          description: The target acceptance probability. By default 0.6, or 0.8 with random effects or variable
            selection. It is increased if transitions diverge.
        extra_seconds:
          anyOf:
          - type: number
            minimum: 0.0
          - type: 'null'
          title: Extra Seconds
          description: The time budget for further sampling and adaptation if the first attempt is not usable. By
            default 120, or three times the duration of the first attempt if that is longer.
        seed:
          type: integer
          exclusiveMaximum: 9007199254740992.0
          minimum: 0.0
          title: Seed
          description: The random seed. Equal seeds give equal results.
          default: 1
      additionalProperties: false
      type: object
      title: NutsOptions
      description: Samples the posterior with the No-U-Turn Sampler.
    ObservationKind:
      type: string
      enum:
      - direct
      - imperfect_detection
      - false_positives
      - any_individual
      title: ObservationKind
      description: The process that generates a response from the latent state.
    OddsRatioRequest:
      properties:
        seed:
          type: integer
          exclusiveMaximum: 9007199254740992.0
          minimum: 0.0
          title: Seed
          description: The random seed. Equal seeds give equal results.
          default: 1
        species:
          anyOf:
          - items:
              type: string
              maxLength: 500
            type: array
            minItems: 1
          - type: 'null'
          title: Species
          description: Defaults to all species of the fit.
        interval:
          type: number
          maximum: 0.9999
          minimum: 0.01
          title: Interval
          description: The level of each credible or confidence interval.
          default: 0.95
      additionalProperties: false
      type: object
      title: OddsRatioRequest
      description: The odds ratio for a one-unit increase in each term, or for a level against its reference level.
    OptimiserDiagnostics:
      properties:
        starts:
          type: integer
          title: Starts
        starts_at_maximum:
          type: integer
          title: Starts At Maximum
        max_gradient:
          anyOf:
          - type: number
          - type: 'null'
          title: Max Gradient
      type: object
      required:
      - starts
      - starts_at_maximum
      - max_gradient
      title: OptimiserDiagnostics
    PSplineBasis:
      properties:
        kind:
          type: string
          const: smooth
          title: Kind
          default: smooth
        knots:
          items:
            type: number
          type: array
          title: Knots
        mixing:
          items:
            items:
              type: number
            type: array
          type: array
          title: Mixing
          description: The matrix that maps the B-splines to the basis functions.
      type: object
      required:
      - knots
      - mixing
      title: PSplineBasis
      description: The basis of the non-linear component of a smooth term.
    Page_AnalysisSummary_:
      properties:
        items:
          items:
            $ref: '#/components/schemas/AnalysisSummary'
          type: array
          title: Items
          description: Ordered from newest to oldest.
        next:
          anyOf:
          - type: string
          - type: 'null'
          title: Next
          description: The `cursor` of the next page, if there is one.
      type: object
      required:
      - items
      - next
      title: Page[AnalysisSummary]
    Page_DatasetRecord_:
      properties:
        items:
          items:
            $ref: '#/components/schemas/DatasetRecord'
          type: array
          title: Items
          description: Ordered from newest to oldest.
        next:
          anyOf:
          - type: string
          - type: 'null'
          title: Next
          description: The `cursor` of the next page, if there is one.
      type: object
      required:
      - items
      - next
      title: Page[DatasetRecord]
    Page_Delivery_:
      properties:
        items:
          items:
            $ref: '#/components/schemas/Delivery'
          type: array
          title: Items
          description: Ordered from newest to oldest.
        next:
          anyOf:
          - type: string
          - type: 'null'
          title: Next
          description: The `cursor` of the next page, if there is one.
      type: object
      required:
      - items
      - next
      title: Page[Delivery]
    Page_FamilyInfo_:
      properties:
        items:
          items:
            $ref: '#/components/schemas/FamilyInfo'
          type: array
          title: Items
          description: Ordered from newest to oldest.
        next:
          anyOf:
          - type: string
          - type: 'null'
          title: Next
          description: The `cursor` of the next page, if there is one.
      type: object
      required:
      - items
      - next
      title: Page[FamilyInfo]
    Page_JobSummary_:
      properties:
        items:
          items:
            $ref: '#/components/schemas/JobSummary'
          type: array
          title: Items
          description: Ordered from newest to oldest.
        next:
          anyOf:
          - type: string
          - type: 'null'
          title: Next
          description: The `cursor` of the next page, if there is one.
      type: object
      required:
      - items
      - next
      title: Page[JobSummary]
    Page_ScheduleRun_:
      properties:
        items:
          items:
            $ref: '#/components/schemas/ScheduleRun'
          type: array
          title: Items
          description: Ordered from newest to oldest.
        next:
          anyOf:
          - type: string
          - type: 'null'
          title: Next
          description: The `cursor` of the next page, if there is one.
      type: object
      required:
      - items
      - next
      title: Page[ScheduleRun]
    Page_Schedule_:
      properties:
        items:
          items:
            $ref: '#/components/schemas/Schedule'
          type: array
          title: Items
          description: Ordered from newest to oldest.
        next:
          anyOf:
          - type: string
          - type: 'null'
          title: Next
          description: The `cursor` of the next page, if there is one.
      type: object
      required:
      - items
      - next
      title: Page[Schedule]
    Page_SourceInfo_:
      properties:
        items:
          items:
            $ref: '#/components/schemas/SourceInfo'
          type: array
          title: Items
          description: Ordered from newest to oldest.
        next:
          anyOf:
          - type: string
          - type: 'null'
          title: Next
          description: The `cursor` of the next page, if there is one.
      type: object
      required:
      - items
      - next
      title: Page[SourceInfo]
    Page_Webhook_:
      properties:
        items:
          items:
            $ref: '#/components/schemas/Webhook'
          type: array
          title: Items
          description: Ordered from newest to oldest.
        next:
          anyOf:
          - type: string
          - type: 'null'
          title: Next
          description: The `cursor` of the next page, if there is one.
      type: object
      required:
      - items
      - next
      title: Page[Webhook]
    ParameterKind:
      type: string
      enum:
      - coefficient
      - species
      - effect
      - sd
      - correlation
      - range
      - inclusion
      - total_species
      title: ParameterKind
    ParameterSummary:
      properties:
        name:
          type: string
          title: Name
          description: Also the name of its column in the draws.
        kind:
          $ref: '#/components/schemas/ParameterKind'
        predictor:
          anyOf:
          - type: string
          - type: 'null'
          title: Predictor
        term:
          anyOf:
          - type: string
          - type: 'null'
          title: Term
        species:
          anyOf:
          - type: string
          - type: 'null'
          title: Species
        group:
          anyOf:
          - type: string
          - type: 'null'
          title: Group
        level:
          anyOf:
          - type: string
          - type: 'null'
          title: Level
        estimate:
          anyOf:
          - type: number
          - type: 'null'
          title: Estimate
          description: The posterior mean, or the maximum likelihood estimate.
        sd:
          anyOf:
          - type: number
          - type: 'null'
          title: Sd
          description: The posterior standard deviation, or the standard error.
        lower:
          anyOf:
          - type: number
          - type: 'null'
          title: Lower
        upper:
          anyOf:
          - type: number
          - type: 'null'
          title: Upper
        median:
          anyOf:
          - type: number
          - type: 'null'
          title: Median
        rhat:
          anyOf:
          - type: number
          - type: 'null'
          title: Rhat
        ess_bulk:
          anyOf:
          - type: number
          - type: 'null'
          title: Ess Bulk
        ess_tail:
          anyOf:
          - type: number
          - type: 'null'
          title: Ess Tail
        mcse:
          anyOf:
          - type: number
          - type: 'null'
          title: Mcse
        z:
          anyOf:
          - type: number
          - type: 'null'
          title: Z
        p_value:
          anyOf:
          - type: number
          - type: 'null'
          title: P Value
      type: object
      required:
      - name
      - kind
      - predictor
      - term
      - species
      - group
      - level
      - estimate
      - sd
      - lower
      - upper
      - median
      - rhat
      - ess_bulk
      - ess_tail
      - mcse
      - z
      - p_value
      title: ParameterSummary
      description: The estimate of one parameter, on the link scale of its predictor.
    PredictionRequest:
      properties:
        seed:
          type: integer
          exclusiveMaximum: 9007199254740992.0
          minimum: 0.0
          title: Seed
          description: The random seed. Equal seeds give equal results.
          default: 1
        species:
          anyOf:
          - items:
              type: string
              maxLength: 500
            type: array
            minItems: 1
          - type: 'null'
          title: Species
          description: Defaults to all species of the fit.
        interval:
          type: number
          maximum: 0.9999
          minimum: 0.01
          title: Interval
          description: The level of each credible or confidence interval.
          default: 0.95
        predictor:
          anyOf:
          - type: string
            maxLength: 500
          - type: 'null'
          title: Predictor
          description: Defaults to the family's first predictor.
        rows:
          anyOf:
          - oneOf:
            - items:
                additionalProperties:
                  anyOf:
                  - type: string
                  - type: boolean
                  - type: integer
                  - type: number
                  - type: 'null'
                type: object
              type: array
            - items:
                items:
                  anyOf:
                  - type: string
                  - type: boolean
                  - type: integer
                  - type: number
                  - type: 'null'
                type: array
              type: array
            - additionalProperties:
                items:
                  anyOf:
                  - type: string
                  - type: boolean
                  - type: integer
                  - type: number
                  - type: 'null'
                type: array
              type: object
          - type: 'null'
          title: Rows
          description: Covariates in raw units, unless a file is uploaded.
        groups:
          additionalProperties:
            type: string
            enum:
            - level
            - zero
            - new
          propertyNames:
            maxLength: 500
          type: object
          title: Groups
          description: Defaults to `level` if the rows have the group's column, otherwise to `zero`.
          default: {}
        missing:
          type: string
          enum:
          - refuse
          - drop
          title: Missing
          description: Whether to reject or drop rows in which a required covariate is missing.
          default: refuse
        layout:
          $ref: '#/components/schemas/FileLayout'
          description: Parsing options for `rows`. The missing-value codes default to those of the dataset.
        average:
          anyOf:
          - additionalProperties:
              type: number
              minimum: 0.0
            propertyNames:
              maxLength: 500
            type: object
            maxProperties: 50
          - type: 'null'
          title: Average
          description: Model-averaging weights by fit id, including this fit's id.
      additionalProperties: false
      type: object
      title: PredictionRequest
      description: The predicted probability or mean at rows of covariates in raw units.
    PredictiveCheckRequest:
      properties:
        seed:
          type: integer
          exclusiveMaximum: 9007199254740992.0
          minimum: 0.0
          title: Seed
          description: The random seed. Equal seeds give equal results.
          default: 1
        species:
          anyOf:
          - items:
              type: string
              maxLength: 500
            type: array
            minItems: 1
          - type: 'null'
          title: Species
          description: Defaults to all species of the fit.
        statistic:
          type: string
          enum:
          - freeman_tukey
          - chi_square
          - squared_error
          - mackenzie_bailey
          - morans_i
          title: Statistic
          default: freeman_tukey
        state:
          type: string
          enum:
          - redrawn
          - fitted
          title: State
          description: '`fitted` simulates from the latent states conditional on the data.'
          default: redrawn
        replicates:
          anyOf:
          - type: integer
            maximum: 4000.0
            minimum: 20.0
          - type: 'null'
          title: Replicates
          description: Defaults to the number of draws, thinned for a large fit; or to 200 for maximum likelihood.
        coordinates:
          anyOf:
          - prefixItems:
            - type: string
              maxLength: 500
            - type: string
              maxLength: 500
            type: array
            maxItems: 2
            minItems: 2
          - type: 'null'
          title: Coordinates
          description: For `morans_i`. Defaults to the coordinates of the fit's spatial field, or to columns with
            names such as x and y.
      additionalProperties: false
      type: object
      title: PredictiveCheckRequest
      description: 'Goodness of fit: compares the observed survey with replicates simulated from the fit.'
    PredictiveCheckResult:
      properties:
        version:
          type: integer
          const: 1
          title: Version
          default: 1
        usable:
          type: boolean
          title: Usable
          description: False if an input fit is not usable, or if the analysis has a blocking finding.
        findings:
          items:
            $ref: '#/components/schemas/Finding'
          type: array
          title: Findings
        tables:
          additionalProperties:
            type: integer
          type: object
          title: Tables
          description: The row count of each table. The result includes the first 100,000 rows; the download includes
            all rows.
        rows:
          items:
            additionalProperties:
              anyOf:
              - type: boolean
              - type: integer
              - type: number
              - type: string
              - type: 'null'
            type: object
          type: array
          title: Rows
        pairs:
          items:
            additionalProperties:
              anyOf:
              - type: boolean
              - type: integer
              - type: number
              - type: string
              - type: 'null'
            type: object
          type: array
          title: Pairs
          description: The observed and the replicated statistic of each draw.
        worst:
          items:
            additionalProperties:
              anyOf:
              - type: boolean
              - type: integer
              - type: number
              - type: string
              - type: 'null'
            type: object
          type: array
          title: Worst
          description: The sites with the largest contributions to the observed statistic.
      type: object
      required:
      - version
      - usable
      - findings
      - tables
      - rows
      - pairs
      - worst
      title: PredictiveCheckResult
    PredictorDesign:
      properties:
        formula:
          type: string
          title: Formula
        frozen:
          additionalProperties:
            additionalProperties: true
            type: object
          type: object
          title: Frozen
        coefficients:
          items:
            type: string
          type: array
          title: Coefficients
        traits:
          items:
            type: string
          type: array
          title: Traits
          default: []
        groups:
          items:
            $ref: '#/components/schemas/GroupDesign'
          type: array
          title: Groups
          default: []
      type: object
      required:
      - formula
      - frozen
      - coefficients
      title: PredictorDesign
      description: A formula with the transform state and levels that were derived from the rows of a fit.
    PredictorInfo:
      properties:
        name:
          type: string
          title: Name
        meaning:
          type: string
          title: Meaning
          description: The event whose probability is modelled, or the modelled mean.
        link:
          $ref: '#/components/schemas/Link'
        level:
          $ref: '#/components/schemas/CovariateLevel'
          description: The finest level at which its covariates may vary.
        seasons:
          $ref: '#/components/schemas/SeasonScope'
          description: The seasons of a site whose covariates it uses.
        needs:
          items:
            $ref: '#/components/schemas/ModelFeature'
          type: array
          title: Needs
      type: object
      required:
      - name
      - meaning
      - link
      - level
      - seasons
      - needs
      title: PredictorInfo
      description: A linear predictor of a family, which takes one formula.
    PriorSpec:
      properties:
        'on':
          type: string
          enum:
          - intercept
          - slope
          - sd
          - variance
          - precision
          - rate
          - effects
          - correlation
          - range
          title: 'On'
          description: An `intercept` or `slope` (in a community, its mean); the `sd`, `variance`, `precision` or
            `rate` of species or group random effects; the distribution of those `effects`; their `correlation`;
            or the `range` of a spatial field.
        prior:
          type: string
          maxLength: 200
          title: Prior
          description: In Stan syntax, such as `normal(0, 1.5)` (mean, standard deviation).
        predictor:
          anyOf:
          - type: string
            maxLength: 200
          - type: 'null'
          title: Predictor
        term:
          anyOf:
          - type: string
            maxLength: 4000
          - type: 'null'
          title: Term
          description: A whole term, or one of its coefficients.
        group:
          anyOf:
          - type: string
            maxLength: 4000
          - type: 'null'
          title: Group
          description: A grouping as written in the formula, or `species`.
      additionalProperties: false
      type: object
      required:
      - 'on'
      - prior
      title: PriorSpec
      description: 'A prior on the original scale of the formula''s coefficients.


        The most specific matching prior applies. A prior that matches no parameter is rejected.'
    ProblemDetails:
      properties:
        type:
          default: about:blank
          title: Type
          type: string
        title:
          title: Title
          type: string
        status:
          title: Status
          type: integer
        detail:
          title: Detail
          type: string
        errors:
          default: []
          description: 'With status 422: the validation errors, up to 50.'
          items:
            $ref: '#/components/schemas/ErrorDetail'
          title: Errors
          type: array
      required:
      - title
      - status
      - detail
      title: ProblemDetails
      type: object
    Provenance:
      properties:
        fingerprint:
          type: string
          title: Fingerprint
        model:
          additionalProperties: true
          type: object
          title: Model
          description: The requested model, with all defaults resolved.
        method:
          additionalProperties: true
          type: object
          title: Method
        where:
          additionalProperties: true
          type: object
          title: Where
        missing:
          type: string
          title: Missing
        interval:
          type: number
          title: Interval
        design:
          additionalProperties:
            $ref: '#/components/schemas/PredictorDesign'
          type: object
          title: Design
          description: Without pooling, this is in `by_species`.
        priors:
          items:
            $ref: '#/components/schemas/ResolvedPrior'
          type: array
          title: Priors
        seed:
          type: integer
          title: Seed
        versions:
          additionalProperties:
            type: string
          type: object
          title: Versions
        device:
          type: string
          title: Device
        executables_built:
          type: integer
          title: Executables Built
          description: The number of executables compiled, or loaded from the disk cache, during this fit.
      type: object
      required:
      - fingerprint
      - model
      - method
      - where
      - missing
      - interval
      - design
      - priors
      - seed
      - versions
      - device
      - executables_built
      title: Provenance
    Queue:
      type: string
      enum:
      - short
      - standard
      - large
      title: Queue
    ReportRequest:
      properties: {}
      additionalProperties: false
      type: object
      title: ReportRequest
    ResolvedPrior:
      properties:
        'on':
          type: string
          title: 'On'
        predictor:
          anyOf:
          - type: string
          - type: 'null'
          title: Predictor
        term:
          anyOf:
          - type: string
          - type: 'null'
          title: Term
        group:
          anyOf:
          - type: string
          - type: 'null'
          title: Group
        prior:
          type: string
          title: Prior
        stated:
          type: boolean
          title: Stated
        applies_to:
          type: string
          title: Applies To
          description: The quantity that has this distribution.
      type: object
      required:
      - 'on'
      - predictor
      - term
      - group
      - prior
      - stated
      - applies_to
      title: ResolvedPrior
      description: The prior that a fit used for one parameter. `stated` is true if the request specified it.
    ResponseCurveRequest:
      properties:
        seed:
          type: integer
          exclusiveMaximum: 9007199254740992.0
          minimum: 0.0
          title: Seed
          description: The random seed. Equal seeds give equal results.
          default: 1
        species:
          anyOf:
          - items:
              type: string
              maxLength: 500
            type: array
            minItems: 1
          - type: 'null'
          title: Species
          description: Defaults to all species of the fit.
        interval:
          type: number
          maximum: 0.9999
          minimum: 0.01
          title: Interval
          description: The level of each credible or confidence interval.
          default: 0.95
        predictor:
          anyOf:
          - type: string
            maxLength: 500
          - type: 'null'
          title: Predictor
          description: Defaults to the family's first predictor.
        covariate:
          type: string
          maxLength: 500
          title: Covariate
        at:
          additionalProperties:
            anyOf:
            - type: string
            - type: boolean
            - type: integer
            - type: number
            - type: 'null'
          propertyNames:
            maxLength: 500
          type: object
          title: At
          description: Values of the other covariates. Each defaults to its mean or most frequent level.
          default: {}
        groups:
          additionalProperties:
            type: string
            enum:
            - level
            - zero
            - new
          propertyNames:
            maxLength: 500
          type: object
          title: Groups
          description: Defaults to `zero`, unless `covariate` or `at` supplies a level.
          default: {}
        range:
          anyOf:
          - prefixItems:
            - type: number
            - type: number
            type: array
            maxItems: 2
            minItems: 2
          - type: 'null'
          title: Range
          description: Defaults to the range of `covariate` in the fitted data.
        points:
          type: integer
          maximum: 2001.0
          minimum: 2.0
          title: Points
          default: 201
      additionalProperties: false
      type: object
      required:
      - covariate
      title: ResponseCurveRequest
      description: The predicted probability or mean along one covariate, for each species and the community mean.
    RowCount:
      properties:
        count:
          type: integer
          title: Count
          default: 0
        examples:
          items:
            additionalProperties:
              anyOf:
              - type: string
              - type: boolean
              - type: integer
              - type: number
              - type: 'null'
            type: object
          type: array
          title: Examples
          description: The ids of up to 5 rows.
          default: []
      type: object
      title: RowCount
    RunChanges:
      properties:
        since:
          type: string
          title: Since
          description: The run that was published when this run started.
        data:
          additionalProperties:
            $ref: '#/components/schemas/TableDiff'
          type: object
          title: Data
          description: The differences in each tidy table that changed.
        estimates:
          anyOf:
          - $ref: '#/components/schemas/EstimateChanges'
          - type: 'null'
      type: object
      required:
      - since
      - data
      title: RunChanges
    RunOptions:
      properties:
        force:
          type: boolean
          title: Force
          description: Fit even if the data and the model are unchanged.
          default: false
        relearn:
          type: boolean
          title: Relearn
          description: Also recompute covariate scaling and factor levels. Coefficients may change units.
          default: false
      additionalProperties: false
      type: object
      title: RunOptions
    RunStatus:
      type: string
      enum:
      - queued
      - running
      - published
      - skipped
      - unusable
      - failed
      title: RunStatus
    SamplerDiagnostics:
      properties:
        max_rhat:
          anyOf:
          - type: number
          - type: 'null'
          title: Max Rhat
        min_ess_bulk:
          anyOf:
          - type: number
          - type: 'null'
          title: Min Ess Bulk
        min_ess_tail:
          anyOf:
          - type: number
          - type: 'null'
          title: Min Ess Tail
        divergences:
          type: integer
          title: Divergences
        chains:
          type: integer
          title: Chains
        draws:
          type: integer
          title: Draws
          description: Retained draws per chain. More than requested if convergence required it.
        thin:
          type: integer
          title: Thin
          description: Iterations per retained draw. Above 1 only in a long run of a large model.
        warmup:
          type: integer
          title: Warmup
        target_accept:
          type: number
          title: Target Accept
        step_size:
          anyOf:
          - type: number
          - type: 'null'
          title: Step Size
        mean_accept:
          anyOf:
          - type: number
          - type: 'null'
          title: Mean Accept
        gradients_per_draw:
          type: number
          title: Gradients Per Draw
        max_tree_depth:
          type: integer
          title: Max Tree Depth
        draws_at_max_tree_depth:
          type: integer
          title: Draws At Max Tree Depth
        adaptations:
          type: integer
          title: Adaptations
          description: The number of times that the sampler was adapted.
        inherited_tuning:
          type: boolean
          title: Inherited Tuning
          description: Whether the sampler was warm-started from a schedule's previous fit.
      type: object
      required:
      - max_rhat
      - min_ess_bulk
      - min_ess_tail
      - divergences
      - chains
      - draws
      - thin
      - warmup
      - target_accept
      - step_size
      - mean_accept
      - gradients_per_draw
      - max_tree_depth
      - draws_at_max_tree_depth
      - adaptations
      - inherited_tuning
      title: SamplerDiagnostics
    Schedule:
      properties:
        id:
          type: string
          title: Id
        created_at:
          type: string
          format: date-time
          title: Created At
        definition:
          additionalProperties: true
          type: object
          title: Definition
          description: The submitted definition, with defaults filled in.
        paused:
          type: boolean
          title: Paused
        next_run_at:
          anyOf:
          - type: string
            format: date-time
          - type: 'null'
          title: Next Run At
        published_run:
          anyOf:
          - type: string
          - type: 'null'
          title: Published Run
        stale:
          type: boolean
          title: Stale
          description: Whether the published results may not reflect the current data.
        stale_reason:
          anyOf:
          - type: string
          - type: 'null'
          title: Stale Reason
      type: object
      required:
      - id
      - created_at
      - definition
      - paused
      - next_run_at
      - published_run
      - stale
      - stale_reason
      title: Schedule
    ScheduleDefinition:
      properties:
        where:
          additionalProperties:
            anyOf:
            - type: boolean
            - type: number
            - type: string
              maxLength: 500
            - items:
                anyOf:
                - type: boolean
                - type: number
                - type: string
                  maxLength: 500
              type: array
              minItems: 1
            - $ref: '#/components/schemas/ValueRange'
          propertyNames:
            maxLength: 500
          type: object
          title: Where
          description: Filters rows before covariates are scaled. Maps a column to a value, a list of values or
            a range.
          default: {}
        missing:
          type: string
          enum:
          - refuse
          - drop
          title: Missing
          description: Whether a missing value of a model covariate rejects the request or drops the row.
          default: refuse
        model:
          $ref: '#/components/schemas/ModelSpec'
        method:
          oneOf:
          - $ref: '#/components/schemas/NutsOptions'
          - $ref: '#/components/schemas/MleOptions'
          title: Method
          discriminator:
            propertyName: name
            mapping:
              mle: '#/components/schemas/MleOptions'
              nuts: '#/components/schemas/NutsOptions'
        interval:
          type: number
          maximum: 0.9999
          minimum: 0.01
          title: Interval
          description: The level of each credible or confidence interval.
          default: 0.95
        name:
          type: string
          maxLength: 200
          pattern: ^[^\x00]*$
          title: Name
          default: ''
        cron:
          type: string
          maxLength: 200
          title: Cron
          description: Five fields, such as `30 2 * * *` for 02:30 each night.
        time_zone:
          type: string
          format: zoneinfo
          title: Time Zone
          description: An IANA name, such as `Europe/Oslo` or `UTC`.
        source:
          anyOf:
          - type: string
            pattern: ^[A-Za-z0-9][A-Za-z0-9_.-]{0,63}$
          - type: 'null'
          title: Source
          description: Each run takes a snapshot of this source.
        dataset:
          anyOf:
          - type: string
            pattern: ^[A-Za-z0-9][A-Za-z0-9_.-]{0,63}$
          - type: 'null'
          title: Dataset
          description: 'Alternative to `source`: each run uses the latest version of this dataset.'
        time_limit:
          anyOf:
          - type: number
            exclusiveMinimum: 0.0
          - type: 'null'
          title: Time Limit
          description: Time limit of each job, in seconds.
        analyses:
          patternProperties:
            ^[A-Za-z0-9][A-Za-z0-9_.-]{0,63}$:
              $ref: '#/components/schemas/ScheduledAnalysis'
          type: object
          maxProperties: 20
          title: Analyses
          description: Analyses of each fit, keyed by the name under which `latest` serves them.
          default: {}
        keep_runs:
          type: integer
          maximum: 10000.0
          minimum: 1.0
          title: Keep Runs
          description: Number of recent runs to keep, in addition to the published and pinned runs.
          default: 30
      additionalProperties: false
      type: object
      required:
      - cron
      - time_zone
      title: ScheduleDefinition
      description: A fit request, with a cron schedule and the source or dataset to fit.
    ScheduleRun:
      properties:
        id:
          type: string
          title: Id
        schedule:
          type: string
          title: Schedule
        status:
          $ref: '#/components/schemas/RunStatus'
        phase:
          anyOf:
          - type: string
            enum:
            - reading
            - fitting
            - analysing
          - type: 'null'
          title: Phase
        slot:
          anyOf:
          - type: string
            format: date-time
          - type: 'null'
          title: Slot
          description: The scheduled time. Null for a manually started run.
        options:
          $ref: '#/components/schemas/RunOptions'
        created_at:
          type: string
          format: date-time
          title: Created At
        finished_at:
          anyOf:
          - type: string
            format: date-time
          - type: 'null'
          title: Finished At
        message:
          anyOf:
          - type: string
          - type: 'null'
          title: Message
        dataset:
          anyOf:
          - type: string
          - type: 'null'
          title: Dataset
        fit:
          anyOf:
          - type: string
          - type: 'null'
          title: Fit
        analyses:
          additionalProperties:
            type: string
          type: object
          title: Analyses
          description: The job id of each analysis, by name.
        changes:
          anyOf:
          - $ref: '#/components/schemas/RunChanges'
          - type: 'null'
        pinned:
          type: boolean
          title: Pinned
      type: object
      required:
      - id
      - schedule
      - status
      - phase
      - slot
      - options
      - created_at
      - finished_at
      - message
      - dataset
      - fit
      - analyses
      - changes
      - pinned
      title: ScheduleRun
    ScheduledAnalysis:
      properties:
        predictions:
          anyOf:
          - $ref: '#/components/schemas/PredictionRequest'
          - type: 'null'
        curves:
          anyOf:
          - $ref: '#/components/schemas/ResponseCurveRequest'
          - type: 'null'
        odds_ratios:
          anyOf:
          - $ref: '#/components/schemas/OddsRatioRequest'
          - type: 'null'
        states:
          anyOf:
          - $ref: '#/components/schemas/LatentStateRequest'
          - type: 'null'
        checks:
          anyOf:
          - $ref: '#/components/schemas/PredictiveCheckRequest'
          - type: 'null'
        scores:
          anyOf:
          - $ref: '#/components/schemas/InformationCriteriaRequest'
          - type: 'null'
        report:
          anyOf:
          - $ref: '#/components/schemas/ReportRequest'
          - type: 'null'
      additionalProperties: false
      type: object
      title: ScheduledAnalysis
      description: Exactly one analysis kind, with its request body.
    SeasonScope:
      type: string
      enum:
      - visited
      - first
      - left
      title: SeasonScope
      description: The seasons of a site whose covariates a predictor reads.
    SelectionSpec:
      properties:
        predictor:
          anyOf:
          - type: string
            maxLength: 500
          - items:
              type: string
              maxLength: 500
            type: array
            minItems: 1
          - type: 'null'
          title: Predictor
          description: The predictor or predictors under selection. By default all.
        terms:
          anyOf:
          - items:
              type: string
              maxLength: 500
            type: array
            minItems: 1
          - type: 'null'
          title: Terms
          description: The candidate terms, which may be excluded. By default all.
        inclusion:
          type: number
          exclusiveMaximum: 1.0
          exclusiveMinimum: 0.0
          title: Inclusion
          description: The prior probability that a term is included.
          default: 0.5
        slab_precision:
          anyOf:
          - type: string
            maxLength: 500
          - type: number
            maximum: 1000000000000.0
            minimum: 1.0e-12
          - type: 'null'
          title: Slab Precision
          description: A number or `gamma(shape, rate)`, for slopes on the original scale.
      additionalProperties: false
      type: object
      title: SelectionSpec
      description: 'Spike-and-slab variable selection: a term''s slopes are zero, or normal with a common precision.'
    SimulatedCovariate:
      properties:
        level:
          $ref: '#/components/schemas/CovariateLevel'
          default: site
        values:
          anyOf:
          - type: string
            maxLength: 500
          - items:
              anyOf:
              - type: string
                maxLength: 500
              - type: number
            type: array
            maxItems: 10000
            minItems: 1
          title: Values
          description: A distribution, or a list of values to sample uniformly.
          default: normal(0, 1)
      additionalProperties: false
      type: object
      title: SimulatedCovariate
    SimulationDesign:
      properties:
        sites:
          type: integer
          maximum: 10000000.0
          minimum: 2.0
          title: Sites
        visits:
          type: integer
          maximum: 1000000.0
          minimum: 1.0
          title: Visits
          description: The number of visits to each site in each season.
        seasons:
          items:
            type: integer
            maximum: 1000000.0
            minimum: -1000000.0
          type: array
          minItems: 1
          title: Seasons
          default:
          - 1
        species:
          anyOf:
          - items:
              type: string
              maxLength: 500
            type: array
            minItems: 1
          - type: 'null'
          title: Species
          description: Defaults to the model's species, or to one species.
        covariates:
          additionalProperties:
            $ref: '#/components/schemas/SimulatedCovariate'
          propertyNames:
            maxLength: 500
          type: object
          maxProperties: 200
          title: Covariates
          default: {}
      additionalProperties: false
      type: object
      required:
      - sites
      - visits
      title: SimulationDesign
    SimulationRequest:
      properties:
        seed:
          type: integer
          exclusiveMaximum: 9007199254740992.0
          minimum: 0.0
          title: Seed
          description: The random seed. Equal seeds give equal results.
          default: 1
        model:
          $ref: '#/components/schemas/ModelSpec'
        parameters:
          additionalProperties:
            type: number
            maximum: 1000000.0
            minimum: -1000000.0
          propertyNames:
            maxLength: 500
          type: object
          title: Parameters
          description: Values by parameter name, as a fit reports them. Random effects and species-level coefficients
            are sampled unless specified.
        design:
          anyOf:
          - $ref: '#/components/schemas/SimulationDesign'
          - type: 'null'
        dataset:
          anyOf:
          - type: string
            maxLength: 500
          - type: 'null'
          title: Dataset
          description: 'Instead of `design`: a dataset whose visits and covariates are reused.'
        missing:
          type: string
          enum:
          - refuse
          - drop
          title: Missing
          description: Whether to reject or drop visits of `dataset` in which a required covariate is missing.
          default: refuse
      additionalProperties: false
      type: object
      required:
      - parameters
      title: SimulationRequest
      description: Simulates a new dataset from a model, its parameter values and a survey design.
    SimulationResult:
      properties:
        version:
          type: integer
          const: 1
          title: Version
          default: 1
        usable:
          type: boolean
          title: Usable
          description: False if an input fit is not usable, or if the analysis has a blocking finding.
        findings:
          items:
            $ref: '#/components/schemas/Finding'
          type: array
          title: Findings
        tables:
          additionalProperties:
            type: integer
          type: object
          title: Tables
          description: The row count of each table. The result includes the first 100,000 rows; the download includes
            all rows.
        rows:
          items:
            additionalProperties:
              anyOf:
              - type: boolean
              - type: integer
              - type: number
              - type: string
              - type: 'null'
            type: object
          type: array
          title: Rows
        dataset:
          anyOf:
          - type: string
          - type: 'null'
          title: Dataset
          description: The id of the new dataset.
      type: object
      required:
      - version
      - usable
      - findings
      - tables
      - rows
      - dataset
      title: SimulationResult
    SourceInfo:
      properties:
        name:
          type: string
          title: Name
        description:
          type: string
          title: Description
        roles:
          items:
            type: string
          type: array
          title: Roles
      type: object
      required:
      - name
      - description
      - roles
      title: SourceInfo
    SpeciesResult:
      properties:
        species:
          type: string
          title: Species
        usable:
          type: boolean
          title: Usable
        diagnostics:
          anyOf:
          - $ref: '#/components/schemas/SamplerDiagnostics'
          - $ref: '#/components/schemas/OptimiserDiagnostics'
          - type: 'null'
          title: Diagnostics
        criteria:
          anyOf:
          - $ref: '#/components/schemas/InformationCriteria'
          - type: 'null'
        data:
          anyOf:
          - $ref: '#/components/schemas/DataSummary'
          - type: 'null'
        design:
          anyOf:
          - additionalProperties:
              $ref: '#/components/schemas/PredictorDesign'
            type: object
          - type: 'null'
          title: Design
      type: object
      required:
      - species
      - usable
      - diagnostics
      - criteria
      - data
      - design
      title: SpeciesResult
      description: The result for an independently fitted species. The optional fields are null if its fit failed.
    StateKind:
      type: string
      enum:
      - none
      - presence
      - markov
      - abundance
      title: StateKind
      description: The process that generates a site's latent state.
    SurveyCosts:
      properties:
        site:
          type: number
          minimum: 0.0
          title: Site
          description: The cost of setting up one site.
          default: 0
        visit:
          type: number
          minimum: 0.0
          title: Visit
          description: The cost of one visit to a site.
          default: 1
      additionalProperties: false
      type: object
      title: SurveyCosts
    SurveyCounts:
      properties:
        sites:
          type: integer
          title: Sites
        seasons:
          type: integer
          title: Seasons
        species:
          type: integer
          title: Species
        visits:
          type: integer
          title: Visits
          description: Completed visits. A row with `trials` counts as that many visits.
        detections:
          type: integer
          title: Detections
          description: Combinations of visit and species with a detection.
      type: object
      required:
      - sites
      - seasons
      - species
      - visits
      - detections
      title: SurveyCounts
    SurveyDesignRequest:
      properties:
        seed:
          type: integer
          exclusiveMaximum: 9007199254740992.0
          minimum: 0.0
          title: Seed
          description: The random seed. Equal seeds give equal results.
          default: 1
        species:
          anyOf:
          - items:
              type: string
              maxLength: 500
            type: array
            minItems: 1
          - type: 'null'
          title: Species
          description: Defaults to all species of the fit.
        interval:
          type: number
          maximum: 0.9999
          minimum: 0.01
          title: Interval
          description: The level of each credible or confidence interval.
          default: 0.95
        question:
          type: string
          enum:
          - detect
          - absence
          - power
          title: Question
        fit:
          anyOf:
          - type: string
            maxLength: 500
          - type: 'null'
          title: Fit
          description: The fit that supplies the probabilities and their uncertainty.
        conditions:
          additionalProperties:
            anyOf:
            - type: string
            - type: boolean
            - type: integer
            - type: number
            - type: 'null'
          propertyNames:
            maxLength: 500
          type: object
          title: Conditions
          description: Covariate values. Each defaults to its mean or most frequent level.
          default: {}
        occupancy:
          anyOf:
          - type: number
            exclusiveMaximum: 1.0
            exclusiveMinimum: 0.0
          - type: 'null'
          title: Occupancy
          description: The occupancy probability, without `fit`.
        detection:
          anyOf:
          - type: number
            maximum: 1.0
            exclusiveMinimum: 0.0
          - type: 'null'
          title: Detection
          description: The detection probability, without `fit`.
        target:
          anyOf:
          - type: number
            exclusiveMaximum: 1.0
            exclusiveMinimum: 0.0
          - type: 'null'
          title: Target
          description: Defaults to 0.95, or to 0.8 for `power`.
        assurance:
          anyOf:
          - type: number
            exclusiveMaximum: 1.0
            exclusiveMinimum: 0.0
          - type: 'null'
          title: Assurance
          description: 'For `detect`: the required probability that the target is met.'
        max_visits:
          type: integer
          maximum: 1000.0
          minimum: 1.0
          title: Max Visits
          description: For `detect` and `absence`.
          default: 50
        change:
          anyOf:
          - type: number
            exclusiveMinimum: -1.0
          - type: 'null'
          title: Change
          description: 'For `power`: the relative change in occupancy between two surveys, such as -0.3.'
        effect:
          anyOf:
          - type: number
            maximum: 10.0
            minimum: -10.0
          - type: 'null'
          title: Effect
          description: 'Instead of `change`: the slope per standard deviation of a covariate, in log odds or log
            abundance.'
        sites:
          items:
            type: integer
            maximum: 1000000.0
            minimum: 2.0
          type: array
          maxItems: 50
          minItems: 1
          title: Sites
          default:
          - 25
          - 50
          - 100
          - 200
          - 400
          - 800
        visits:
          items:
            type: integer
            maximum: 50.0
            minimum: 2.0
          type: array
          maxItems: 20
          minItems: 1
          title: Visits
          default:
          - 2
          - 3
          - 4
          - 6
        costs:
          $ref: '#/components/schemas/SurveyCosts'
        alpha:
          type: number
          maximum: 0.5
          exclusiveMinimum: 0.0
          title: Alpha
          description: The significance level of the two-sided likelihood-ratio test.
          default: 0.05
        simulations:
          type: integer
          maximum: 10000.0
          minimum: 100.0
          title: Simulations
          default: 1000
      additionalProperties: false
      type: object
      required:
      - question
      title: SurveyDesignRequest
      description: The visits required to detect a species or infer its absence, or the statistical power of a survey.
    SurveyDesignResult:
      properties:
        version:
          type: integer
          const: 1
          title: Version
          default: 1
        usable:
          type: boolean
          title: Usable
          description: False if an input fit is not usable, or if the analysis has a blocking finding.
        findings:
          items:
            $ref: '#/components/schemas/Finding'
          type: array
          title: Findings
        tables:
          additionalProperties:
            type: integer
          type: object
          title: Tables
          description: The row count of each table. The result includes the first 100,000 rows; the download includes
            all rows.
        rows:
          items:
            additionalProperties:
              anyOf:
              - type: boolean
              - type: integer
              - type: number
              - type: string
              - type: 'null'
            type: object
          type: array
          title: Rows
        reachable:
          type: boolean
          title: Reachable
          description: Whether every species has a design that meets the target.
        least:
          items:
            additionalProperties:
              anyOf:
              - type: boolean
              - type: integer
              - type: number
              - type: string
              - type: 'null'
            type: object
          type: array
          title: Least
          description: For each species, the minimal design that meets the target; null values if none does.
      type: object
      required:
      - version
      - usable
      - findings
      - tables
      - rows
      - reachable
      - least
      title: SurveyDesignResult
    TableDiff:
      properties:
        added:
          $ref: '#/components/schemas/RowCount'
        changed:
          $ref: '#/components/schemas/RowCount'
        removed:
          $ref: '#/components/schemas/RowCount'
        changed_columns:
          items:
            type: string
          type: array
          title: Changed Columns
        added_columns:
          items:
            type: string
          type: array
          title: Added Columns
        removed_columns:
          items:
            type: string
          type: array
          title: Removed Columns
      type: object
      required:
      - added
      - changed
      - removed
      - changed_columns
      - added_columns
      - removed_columns
      title: TableDiff
    TableEdits:
      properties:
        id:
          anyOf:
          - type: string
            maxLength: 500
            minLength: 1
            pattern: ^[^\x00]*$
          - items:
              type: string
              maxLength: 500
              minLength: 1
              pattern: ^[^\x00]*$
            type: array
            minItems: 1
          - type: 'null'
          title: Id
          description: The columns that identify a row. Defaults to `id` or `record_id`, or else the table's site,
            season, visit and species.
        delete:
          items:
            anyOf:
            - additionalProperties:
                anyOf:
                - type: string
                  maxLength: 100000
                  pattern: ^[^\x00]*$
                - type: boolean
                - type: integer
                - type: number
                - type: 'null'
              type: object
            - type: string
              maxLength: 100000
              pattern: ^[^\x00]*$
            - type: boolean
            - type: integer
            - type: number
            - type: 'null'
          type: array
          title: Delete
          description: Objects with the id columns, or plain values if there is one id column.
          default: []
        correct:
          items:
            additionalProperties:
              anyOf:
              - type: string
                maxLength: 100000
                pattern: ^[^\x00]*$
              - type: boolean
              - type: integer
              - type: number
              - type: 'null'
            type: object
          type: array
          title: Correct
          description: Objects with the id columns and the new cell values.
          default: []
        add:
          items:
            additionalProperties:
              anyOf:
              - type: string
                maxLength: 100000
                pattern: ^[^\x00]*$
              - type: boolean
              - type: integer
              - type: number
              - type: 'null'
            type: object
          type: array
          title: Add
          description: Complete rows. An omitted cell is a missing value.
          default: []
        new_columns:
          items:
            type: string
            maxLength: 500
            minLength: 1
            pattern: ^[^\x00]*$
          type: array
          title: New Columns
          description: Columns to add. Their values are missing unless an edit sets them.
          default: []
      additionalProperties: false
      type: object
      title: TableEdits
      description: Row edits for one table, applied in the order delete, correct, add.
    TraitSummary:
      properties:
        name:
          type: string
          title: Name
        type:
          type: string
          enum:
          - number
          - text
          title: Type
        missing:
          type: integer
          title: Missing
          description: The number of species with a missing value.
      type: object
      required:
      - name
      - type
      - missing
      title: TraitSummary
    ValueRange:
      properties:
        min:
          anyOf:
          - type: number
          - type: 'null'
          title: Min
        max:
          anyOf:
          - type: number
          - type: 'null'
          title: Max
      additionalProperties: false
      type: object
      title: ValueRange
      description: 'A closed interval: both bounds are inclusive.'
    Verdict:
      properties:
        usable:
          type: boolean
          title: Usable
        findings:
          items:
            $ref: '#/components/schemas/Finding'
          type: array
          title: Findings
      type: object
      required:
      - usable
      - findings
      title: Verdict
    Webhook:
      properties:
        id:
          type: string
          title: Id
        created_at:
          type: string
          format: date-time
          title: Created At
        url:
          type: string
          title: Url
        events:
          items:
            type: string
            enum:
            - job.succeeded
            - job.failed
            - job.cancelled
            - run.published
            - run.skipped
            - run.unusable
            - run.failed
          type: array
          title: Events
      type: object
      required:
      - id
      - created_at
      - url
      - events
      title: Webhook
    WebhookWithSecret:
      properties:
        id:
          type: string
          title: Id
        created_at:
          type: string
          format: date-time
          title: Created At
        url:
          type: string
          title: Url
        events:
          items:
            type: string
            enum:
            - job.succeeded
            - job.failed
            - job.cancelled
            - run.published
            - run.skipped
            - run.unusable
            - run.failed
          type: array
          title: Events
        secret:
          type: string
          title: Secret
          description: Signing secret for a Standard Webhooks library. Returned only on creation.
      type: object
      required:
      - id
      - created_at
      - url
      - events
      - secret
      title: WebhookWithSecret
  securitySchemes:
    key:
      type: http
      scheme: bearer
security:
- key: []
- {}
