AWSTemplateFormatVersion: "2010-09-09"
Transform: AWS::Serverless-2016-10-31
Description: chat-rounds, a one-to-one chat API with a budget of rounds. docs/deploy.md explains every parameter.
Metadata:
  # W1030 and W1033: the empty VpcId and SubnetIds, in branches that are taken only when they are set.
  # W1100 and W1101: the YAML merges and aliases of the routes and the token settings, which
  # SAM expands before CloudFormation sees the template.
  cfn-lint: {config: {ignore_checks: [W1030, W1033, W1100, W1101]}}

# The resources come in sections, each under a "# ----" line: the HTTP API, the functions, IAM, webhooks, files, push,
# the archive, MemoryDB, the network, egress, and logs and alarms. A logical id must not change: a new one replaces the resource.

# A secret is passed by its name in Secrets Manager. Constraints reject at once what AWS would reject minutes later.
Parameters:
  # ---- Tokens ----
  JwtIssuer: {Type: String, Default: ""}
  JwtAudience: {Type: String, Default: ""}
  JwtPublicKey:
    Type: String
    Default: ""
    AllowedPattern: '[A-Za-z0-9+/=\s]*|-----BEGIN[\s\S]+'
    MaxLength: 3000 # Lambda allows 4 KB for a function's whole environment.
    ConstraintDescription: must be PEM text, or the base64 within it, of at most 3,000 characters. Give no whole bundle
  JwtAlgorithm:
    Type: String
    Default: ""
    AllowedValues: ["", RS256, RS384, RS512, PS256, PS384, PS512, ES256, ES384, EdDSA]
  JwtJwksUrl:
    Type: String
    Default: ""
    AllowedPattern: '(https://[^/:\s]+(:443)?(/\S*)?)?'
    ConstraintDescription: must be an https:// URL on port 443, the only one to which the stack's VPC allows HTTPS
  JwtIssuers:
    Type: String
    Default: ""
    AllowedPattern: '(\s*\[[\s\S]*)?'
    MaxLength: 3000
    ConstraintDescription: must be a JSON array of at most 3,000 characters
  ScopeClaim: {Type: String, Default: ""}
  TenantClaim: {Type: String, Default: ""}

  # ---- The API ----
  CorsOrigins:
    Type: String
    Default: ""
    AllowedPattern: '\*?|[a-z][a-z0-9+.-]*://[^/,\s]+(, ?[a-z][a-z0-9+.-]*://[^/,\s]+)*'
    ConstraintDescription: must be * or comma-separated origins such as https://example.com, with no slash at the end
  DomainName: {Type: String, Default: ""}
  DomainCertificate: {Type: String, Default: ""}
  MaxWaitSeconds: {Type: Number, Default: 25, MinValue: 0, MaxValue: 25}
  PollConcurrency: {Type: Number, Default: 500, MinValue: 0}
  FeedConcurrency: {Type: Number, Default: 50, MinValue: 1}
  RecordsConcurrency: {Type: Number, Default: 50, MinValue: 24} # Above the 16 that may wait for the archive.
  RequestsPerSecond: {Type: Number, Default: 1000, MinValue: 1}
  RequestBurst: {Type: Number, Default: 1000, MinValue: 1, MaxValue: 5000}

  # ---- The archive ----
  ArchiveInstanceClass:
    Type: String
    Default: ""
    AllowedPattern: (db\.[a-z0-9.-]+)?
    ConstraintDescription: must be an RDS instance class such as db.t4g.micro
  ArchiveSecret: {Type: String, Default: ""}
  ArchiveCa:
    Type: String
    Default: ""
    AllowedPattern: '[A-Za-z0-9+/=\s]*|-----BEGIN[\s\S]+'
    MaxLength: 3000
    ConstraintDescription: must be PEM text, or the base64 within it, of at most 3,000 characters. Give no whole bundle
  ArchivePort: {Type: Number, Default: 5432, MinValue: 1, MaxValue: 65535}

  # ---- Webhooks ----
  WebhookUrl:
    Type: String
    Default: ""
    AllowedPattern: '(https://\S+|off)?'
    ConstraintDescription: "must be an https:// URL, or off"
  WebhookSecret: {Type: String, Default: ""}
  WebhookKinds: {Type: String, Default: ""}
  WebhooksMemory: {Type: Number, Default: 128, MinValue: 128, MaxValue: 10240}

  # ---- Files ----
  FilesBucket:
    Type: String
    Default: ""
    AllowedPattern: "[a-z0-9-]*"
    ConstraintDescription: "must be a bucket's name, with no dots"

  # ---- Operations ----
  AlarmEmail: {Type: String, Default: ""}
  LogRetentionDays:
    Type: Number
    Default: 30
    AllowedValues:
      [1, 3, 5, 7, 14, 30, 60, 90, 120, 150, 180, 365, 400, 545, 731, 1096, 1827, 2192, 2557, 2922, 3288, 3653]
  KmsKeyArn:
    Type: String
    Default: ""
    AllowedPattern: (arn:[a-z-]+:kms:[a-z0-9-]+:\d+:key/[a-z0-9-]+)?
    ConstraintDescription: must be the ARN of a key, not its id or an alias
  Architecture: {Type: String, Default: x86_64, AllowedValues: [x86_64, arm64]}

  # ---- The network ----
  Network: {Type: String, Default: open, AllowedValues: [open, closed]}
  VpcId:
    Type: String
    Default: ""
    AllowedPattern: "(vpc-[0-9a-f]+)?"
    ConstraintDescription: must be an id such as vpc-0a1b2c
  SubnetIds:
    Type: String
    Default: ""
    AllowedPattern: (subnet-[0-9a-f]+(, ?subnet-[0-9a-f]+)*)?
    ConstraintDescription: must be comma-separated ids such as subnet-0a1b2c
  SecurityGroupId:
    Type: String
    Default: ""
    AllowedPattern: "(sg-[0-9a-f]+)?"
    ConstraintDescription: must be one id such as sg-0a1b2c

  # ---- The stack's Redis ----
  MemoryDbNodeType: {Type: String, Default: db.t4g.small}
  MemoryDbShards: {Type: Number, Default: 1, MinValue: 1}
  MemoryDbSnapshot: {Type: String, Default: ""}

  # ---- A Redis of your own ----
  RedisSecret: {Type: String, Default: ""}
  RedisEndpoint:
    Type: String
    Default: ""
    AllowedPattern: '([\w.-]+(:\d+)?)?'
    ConstraintDescription: must be HOST or HOST:PORT, without rediss://
  RedisIam: {Type: String, Default: memorydb, AllowedValues: [memorydb, elasticache, elasticache-serverless]}
  RedisIamName:
    Type: String
    Default: ""
    AllowedPattern: "[a-z0-9-]*"
    ConstraintDescription: must be the name, not the address, in lower case as its ARN has it
  RedisIamUser:
    Type: String
    Default: ""
    AllowedPattern: "[a-z0-9._-]*"
    ConstraintDescription: must be in lower case as its ARN has it
  RedisCa:
    Type: String
    Default: ""
    AllowedPattern: '[A-Za-z0-9+/=\s]*|-----BEGIN[\s\S]+'
    MaxLength: 3000
    ConstraintDescription: must be PEM text, or the base64 within it, of at most 3,000 characters. Give no whole bundle

Rules:
  TokensAreChecked:
    RuleCondition: !And [!Equals [!Ref JwtPublicKey, ""], !Equals [!Ref JwtJwksUrl, ""], !Equals [!Ref JwtIssuers, ""]]
    Assertions:
      - Assert: !Not [!Or [!Equals [!Ref JwtIssuer, ""], !Equals [!Ref JwtAudience, ""]]]
        AssertDescription: Give JwtIssuer and JwtAudience, or one of JwtPublicKey, JwtJwksUrl and JwtIssuers.
  KeysCanBeFetched:
    RuleCondition: !Not [!Equals [!Ref JwtJwksUrl, ""]]
    Assertions:
      - {Assert: !Equals [!Ref JwtPublicKey, ""], AssertDescription: "Give JwtJwksUrl or JwtPublicKey, not both."}
      - {Assert: !Equals [!Ref Network, open], AssertDescription: JwtJwksUrl needs an open Network.}
      - Assert: !Not [!Equals [!Ref JwtIssuer, ""]]
        AssertDescription: JwtJwksUrl needs JwtIssuer, since a provider can sign for other issuers with the same keys.
  IssuersExcludeOtherTokenParameters:
    RuleCondition: !Not [!Equals [!Ref JwtIssuers, ""]]
    Assertions:
      - Assert: !And
          - !Equals [!Ref JwtIssuer, ""]
          - !Equals [!Ref JwtAudience, ""]
          - !Equals [!Ref JwtPublicKey, ""]
          - !Equals [!Ref JwtJwksUrl, ""]
          - !Equals [!Ref ScopeClaim, ""]
          - !Equals [!Ref TenantClaim, ""]
        AssertDescription: JwtIssuers holds each provider's settings. Leave the other token parameters empty.
  PollsCannotStarveSends:
    RuleCondition: !Equals [!Ref PollConcurrency, "0"]
    Assertions:
      - Assert: !Equals [!Ref MaxWaitSeconds, "0"]
        AssertDescription: With PollConcurrency 0, set MaxWaitSeconds to 0, or waiting polls could take every execution.
  DomainIsComplete:
    RuleCondition: !Not [!Equals [!Ref DomainName, ""]]
    Assertions:
      - Assert: !Not [!Equals [!Ref DomainCertificate, ""]]
        AssertDescription: DomainName needs DomainCertificate.
  WebhooksCanBeDelivered:
    RuleCondition: !Not [!Or [!Equals [!Ref WebhookUrl, ""], !Equals [!Ref WebhookUrl, "off"]]]
    Assertions:
      - {Assert: !Not [!Equals [!Ref WebhookSecret, ""]], AssertDescription: WebhookUrl needs WebhookSecret.}
      - {Assert: !Equals [!Ref Network, open], AssertDescription: WebhookUrl needs an open Network.}
  IamAuthenticationIsComplete:
    RuleCondition: !Not [!Equals [!Ref RedisEndpoint, ""]]
    Assertions:
      - Assert: !Not [!Or [!Equals [!Ref RedisIamName, ""], !Equals [!Ref RedisIamUser, ""]]]
        AssertDescription: RedisEndpoint needs RedisIamName and RedisIamUser.
      - Assert: !Equals [!Ref RedisSecret, ""]
        AssertDescription: Give RedisEndpoint or RedisSecret, not both.
  OwnArchiveIsReachable:
    RuleCondition: !Not [!Equals [!Ref ArchiveInstanceClass, ""]]
    Assertions:
      - Assert: !Equals [!Ref ArchiveSecret, ""]
        AssertDescription: Give ArchiveInstanceClass or ArchiveSecret, not both.
      - Assert: !Not [!Equals [!Ref ArchiveCa, ""]]
        AssertDescription: ArchiveInstanceClass needs RDS's root certificate in ArchiveCa. `make deploy` supplies it.
      - Assert: !Or
          - !Not [!Equals [!Ref VpcId, ""]]
          - !And [!Equals [!Ref RedisEndpoint, ""], !Equals [!Ref RedisSecret, ""]]
        AssertDescription: With your own Redis, ArchiveInstanceClass needs VpcId.
  ClosedNetworkHasAVpc:
    RuleCondition: !And [!Equals [!Ref Network, closed], !Equals [!Ref VpcId, ""]]
    Assertions:
      - Assert: !And [!Equals [!Ref RedisEndpoint, ""], !Equals [!Ref RedisSecret, ""]]
        AssertDescription: With your own Redis, Network=closed needs VpcId. Outside a VPC the functions have egress.
  PrivateRedisHasAVpc:
    RuleCondition: !And [!Not [!Equals [!Ref RedisEndpoint, ""]], !Equals [!Ref VpcId, ""]]
    Assertions:
      - Assert: !Equals [!Ref RedisIam, elasticache-serverless]
        AssertDescription: A MemoryDB or ElastiCache cluster is reachable only in its VPC, so RedisEndpoint needs VpcId.
  NetworkIsComplete:
    Assertions:
      - Assert: !Or
          - !And [!Equals [!Ref VpcId, ""], !Equals [!Ref SubnetIds, ""], !Equals [!Ref SecurityGroupId, ""]]
          - !Not [!Or [!Equals [!Ref VpcId, ""], !Equals [!Ref SubnetIds, ""]]]
        AssertDescription: VpcId and SubnetIds go together, and SecurityGroupId needs both.

Conditions:
  GatewayChecksTokens:
    !And [!Equals [!Ref JwtPublicKey, ""], !Equals [!Ref JwtJwksUrl, ""], !Equals [!Ref JwtIssuers, ""]]
  HasPublicKey: !Not [!Equals [!Ref JwtPublicKey, ""]]
  HasCors: !Not [!Equals [!Ref CorsOrigins, ""]]
  OnlyWebOrigins: !Equals # Marking every "://" gives the same text as marking those of http and https.
    - !Join ["|", !Split ["://", !Ref CorsOrigins]]
    - !Join ["http|", !Split ["http://", !Join ["https|", !Split ["https://", !Ref CorsOrigins]]]]
  HasDomain: !Not [!Equals [!Ref DomainName, ""]]
  HasKey: !Not [!Equals [!Ref KmsKeyArn, ""]]
  CapsPolls: !Not [!Equals [!Ref PollConcurrency, "0"]]
  HasAlarmEmail: !Not [!Equals [!Ref AlarmEmail, ""]]
  OwnArchive: !Not [!Equals [!Ref ArchiveInstanceClass, ""]]
  HasArchiveSecret: !Not [!Or [!Equals [!Ref ArchiveSecret, ""], !Equals [!Ref ArchiveSecret, "off"]]]
  HasArchive: !Or [!Condition OwnArchive, !Condition HasArchiveSecret]
  CapsRecords: !And [!Condition HasArchive, !Condition CapsPolls]
  HasWebhooks: !Not [!Or [!Equals [!Ref WebhookUrl, ""], !Equals [!Ref WebhookUrl, "off"]]]
  OwnBucket: !Equals [!Ref FilesBucket, ""]
  HasSnapshot: !Not [!Equals [!Ref MemoryDbSnapshot, ""]]
  HasSecurityGroup: !Not [!Equals [!Ref SecurityGroupId, ""]]
  RedisByPassword: !Not [!Equals [!Ref RedisSecret, ""]]
  RedisByIam: !Not [!Equals [!Ref RedisEndpoint, ""]]
  OwnRedis: !Not [!Or [!Condition RedisByPassword, !Condition RedisByIam]]
  OwnVpc: !And [!Condition OwnRedis, !Equals [!Ref VpcId, ""]]
  InVpc: !Or [!Condition OwnRedis, !Not [!Equals [!Ref VpcId, ""]]]
  IsOpen: !Equals [!Ref Network, open]
  HasNat: !And [!Condition OwnVpc, !Condition IsOpen]
  UnderSamLocal: !Equals [!Ref AWS::URLSuffix, localhost]
  InUsEast1: !Equals [!Ref AWS::Region, us-east-1]

Mappings:
  IamArns:
    memorydb: {Service: memorydb, Cluster: cluster/, User: user/}
    elasticache: {Service: elasticache, Cluster: "replicationgroup:", User: "user:"}
    elasticache-serverless: {Service: elasticache, Cluster: "serverlesscache:", User: "user:"}

Globals:
  Function:
    Runtime: provided.al2023
    Handler: bootstrap
    Architectures: [!Ref Architecture]
    MemorySize: 128
    Timeout: 10
    LoggingConfig: {LogGroup: !Ref FunctionLogs}
    KmsKeyArn: !If [HasKey, !Ref KmsKeyArn, !Ref AWS::NoValue]
    VpcConfig: !If
      - InVpc
      - SubnetIds:
          !If [OwnVpc, [!Ref SubnetA, !Ref SubnetB], !Split [",", !Join [",", !Split [", ", !Ref SubnetIds]]]]
        SecurityGroupIds: [!Ref FunctionGroup, !If [HasSecurityGroup, !Ref SecurityGroupId, !Ref AWS::NoValue]]
      - !Ref AWS::NoValue
    Environment:
      Variables: # An empty value counts as unset.
        REDIS_URL: !If
          - OwnRedis
          - !Sub rediss://chat-rounds-${Api}@${MemoryDb.ClusterEndpoint.Address}:6379
          - !If
            - RedisByIam
            - !Sub rediss://${RedisIamUser}@${RedisEndpoint}
            - !Sub "{{resolve:secretsmanager:${RedisSecret}}}"
        REDIS_IAM: !If [OwnRedis, memorydb, !If [RedisByIam, !Ref RedisIam, ""]]
        REDIS_IAM_NAME: !If [OwnRedis, !Sub "chat-rounds-${Api}", !Ref RedisIamName]
        REDIS_CA_PEM: !Ref RedisCa
        FILES_URL: !Sub
          - https://${Name}.s3.${AWS::Region}.${AWS::URLSuffix}
          - {Name: !If [OwnBucket, !Ref Bucket, !Ref FilesBucket]}
        SOCKET_URL: !If [IsOpen, !Sub "wss://${SocketApi}.execute-api.${AWS::Region}.${AWS::URLSuffix}/live", ""]

Resources:
  # ---- The HTTP API ----
  # Plain resources, because AWS::Serverless::HttpApi cannot make its authorizer conditional.
  # They come before the functions: `sam local` finds routes only if they do.
  Api:
    Type: AWS::ApiGatewayV2::Api
    Properties:
      Name: !Ref AWS::StackName
      ProtocolType: HTTP
      CorsConfiguration: !If
        - HasCors
        # The gateway rejects a native app's origin, such as capacitor://localhost. Only * allows one.
        - AllowOrigins: !If [OnlyWebOrigins, !Split [",", !Join [",", !Split [", ", !Ref CorsOrigins]]], ["*"]]
          AllowMethods: [GET, PUT, POST, PATCH, DELETE]
          AllowHeaders: [authorization, content-type]
          ExposeHeaders: [retry-after, x-request-id]
          MaxAge: 7200
        - !Ref AWS::NoValue

  Stage:
    Type: AWS::ApiGatewayV2::Stage
    Properties:
      ApiId: !Ref Api
      StageName: $default
      AutoDeploy: true
      DefaultRouteSettings: {ThrottlingRateLimit: !Ref RequestsPerSecond, ThrottlingBurstLimit: !Ref RequestBurst}
      AccessLogSettings:
        DestinationArn: !GetAtt AccessLogs.Arn
        # The route, not the path or any header: no token, id or text reaches this log.
        Format: >-
          {"at":"$context.requestTime","request_id":"$context.requestId","ip":"$context.identity.sourceIp",
          "route":"$context.routeKey","status":"$context.status","ms":"$context.responseLatency",
          "error":"$context.error.responseType","lambda_status":"$context.integration.integrationStatus",
          "lambda_request_id":"$context.integration.requestId"}

  Authorizer:
    Type: AWS::ApiGatewayV2::Authorizer
    Condition: GatewayChecksTokens
    Properties:
      ApiId: !Ref Api
      Name: tokens
      AuthorizerType: JWT
      IdentitySource: [$request.header.Authorization]
      JwtConfiguration: {Issuer: !Ref JwtIssuer, Audience: !Split [",", !Join [",", !Split [", ", !Ref JwtAudience]]]}

  Domain:
    Type: AWS::ApiGatewayV2::DomainName
    Condition: HasDomain
    Properties:
      DomainName: !Ref DomainName
      DomainNameConfigurations:
        [{CertificateArn: !Ref DomainCertificate, EndpointType: REGIONAL, SecurityPolicy: TLS_1_2}]
  DomainMapping:
    Type: AWS::ApiGatewayV2::ApiMapping
    Condition: HasDomain
    Properties: {ApiId: !Ref Api, DomainName: !Ref Domain, Stage: !Ref Stage}

  OpenRoute: &route
    Type: AWS::ApiGatewayV2::Route
    Properties: &init
      RouteKey: PUT /v1/conversations/{id}
      Target: !Sub integrations/${InitIntegration}
      ApiId: !Ref Api
      AuthorizationType: !If [GatewayChecksTokens, JWT, NONE]
      AuthorizerId: !If [GatewayChecksTokens, !Ref Authorizer, !Ref AWS::NoValue]
  GrantRoute: {<<: *route, Properties: {<<: *init, RouteKey: "POST /v1/conversations/{id}/grants"}}
  CloseRoute: {<<: *route, Properties: {<<: *init, RouteKey: "POST /v1/conversations/{id}/close"}}
  AssignRoute: {<<: *route, Properties: {<<: *init, RouteKey: "POST /v1/conversations/{id}/assign"}}
  ClaimRoute: {<<: *route, Properties: {<<: *init, RouteKey: "POST /v1/queues/{name}/claim"}}
  EraseRoute: {<<: *route, Properties: {<<: *init, RouteKey: "DELETE /v1/conversations/{id}"}}
  ErasureRoute: {<<: *route, Properties: {<<: *init, RouteKey: "PUT /v1/erasures/{id}"}}
  GetPolicyRoute: {<<: *route, Properties: {<<: *init, RouteKey: GET /v1/policy}}
  PatchPolicyRoute: {<<: *route, Properties: {<<: *init, RouteKey: PATCH /v1/policy}}
  MessageRoute:
    <<: *route
    Properties: &send {<<: *init, RouteKey: POST /v1/messages, Target: !Sub "integrations/${SendIntegration}"}
  ReadRoute: {<<: *route, Properties: {<<: *send, RouteKey: "POST /v1/conversations/{id}/read"}}
  AnnounceRoute: {<<: *route, Properties: {<<: *send, RouteKey: "POST /v1/conversations/{id}/files"}}
  TypingRoute: {<<: *route, Properties: {<<: *send, RouteKey: "POST /v1/conversations/{id}/typing"}}
  TicketRoute: {<<: *route, Properties: {<<: *send, RouteKey: POST /v1/sockets}}
  RetractRoute: {<<: *route, Properties: {<<: *send, RouteKey: "POST /v1/conversations/{id}/retract"}}
  NoticeRoute: {<<: *route, Properties: {<<: *send, RouteKey: "POST /v1/conversations/{id}/notices"}}
  NoteRoute: {<<: *route, Properties: {<<: *send, RouteKey: "POST /v1/conversations/{id}/notes"}}
  InboxRoute:
    {<<: *route, Properties: {<<: *init, RouteKey: GET /v1/inbox, Target: !Sub "integrations/${PollIntegration}"}}
  FeedRoute:
    {<<: *route, Properties: {<<: *init, RouteKey: GET /v1/feed, Target: !Sub "integrations/${FeedIntegration}"}}
  ListRoute:
    <<: *route
    Properties: &records {<<: *init, RouteKey: GET /v1/conversations, Target: !Sub "integrations/${RecordsIntegration}"}
  StateRoute: {<<: *route, Properties: {<<: *records, RouteKey: "GET /v1/conversations/{id}"}}
  HistoryRoute: {<<: *route, Properties: {<<: *records, RouteKey: "GET /v1/conversations/{id}/events"}}
  DownloadRoute: {<<: *route, Properties: {<<: *records, RouteKey: "GET /v1/conversations/{id}/files/{file}"}}
  ImportRoute: {<<: *route, Properties: {<<: *records, RouteKey: POST /v1/imports}}
  ImportPartRoute: {<<: *route, Properties: {<<: *records, RouteKey: POST /v1/imports/parts}}
  SearchRoute: {<<: *route, Properties: {<<: *records, RouteKey: POST /v1/search}}
  TranscriptRoute: {<<: *route, Properties: {<<: *records, RouteKey: "POST /v1/conversations/{id}/transcript"}}
  QueuesRoute:
    {<<: *route, Properties: {<<: *init, RouteKey: GET /v1/queues, Target: !Sub "integrations/${ReadsIntegration}"}}
  HealthRoute:
    <<: *route
    Properties: {ApiId: !Ref Api, RouteKey: GET /healthz, Target: !Sub "integrations/${ReadsIntegration}"}

  # 30 s is the gateway's maximum. Each function's own timeout is shorter.
  InitIntegration:
    Type: AWS::ApiGatewayV2::Integration
    Properties:
      ApiId: !Ref Api
      IntegrationType: AWS_PROXY
      IntegrationUri: !GetAtt Init.Arn
      PayloadFormatVersion: "2.0"
      TimeoutInMillis: 30000
  SendIntegration:
    Type: AWS::ApiGatewayV2::Integration
    Properties:
      ApiId: !Ref Api
      IntegrationType: AWS_PROXY
      IntegrationUri: !GetAtt Send.Arn
      PayloadFormatVersion: "2.0"
      TimeoutInMillis: 30000
  PollIntegration:
    Type: AWS::ApiGatewayV2::Integration
    Properties:
      ApiId: !Ref Api
      IntegrationType: AWS_PROXY
      IntegrationUri: !GetAtt Poll.Arn
      PayloadFormatVersion: "2.0"
      TimeoutInMillis: 30000
  FeedIntegration:
    Type: AWS::ApiGatewayV2::Integration
    Properties:
      ApiId: !Ref Api
      IntegrationType: AWS_PROXY
      IntegrationUri: !GetAtt Feed.Arn
      PayloadFormatVersion: "2.0"
      TimeoutInMillis: 30000
  ReadsIntegration:
    Type: AWS::ApiGatewayV2::Integration
    Properties:
      ApiId: !Ref Api
      IntegrationType: AWS_PROXY
      IntegrationUri: !GetAtt Reads.Arn
      PayloadFormatVersion: "2.0"
      TimeoutInMillis: 30000
  RecordsIntegration:
    Type: AWS::ApiGatewayV2::Integration
    Properties:
      ApiId: !Ref Api
      IntegrationType: AWS_PROXY
      IntegrationUri: !GetAtt Records.Arn
      PayloadFormatVersion: "2.0"
      TimeoutInMillis: 30000

  InitPermission:
    Type: AWS::Lambda::Permission
    Properties:
      FunctionName: !Ref Init
      Action: lambda:InvokeFunction
      Principal: apigateway.amazonaws.com
      SourceArn: !Sub arn:${AWS::Partition}:execute-api:${AWS::Region}:${AWS::AccountId}:${Api}/*
  SendPermission:
    Type: AWS::Lambda::Permission
    Properties:
      FunctionName: !Ref Send
      Action: lambda:InvokeFunction
      Principal: apigateway.amazonaws.com
      SourceArn: !Sub arn:${AWS::Partition}:execute-api:${AWS::Region}:${AWS::AccountId}:${Api}/*
  PollPermission:
    Type: AWS::Lambda::Permission
    Properties:
      FunctionName: !Ref Poll
      Action: lambda:InvokeFunction
      Principal: apigateway.amazonaws.com
      SourceArn: !Sub arn:${AWS::Partition}:execute-api:${AWS::Region}:${AWS::AccountId}:${Api}/*
  FeedPermission:
    Type: AWS::Lambda::Permission
    Properties:
      FunctionName: !Ref Feed
      Action: lambda:InvokeFunction
      Principal: apigateway.amazonaws.com
      SourceArn: !Sub arn:${AWS::Partition}:execute-api:${AWS::Region}:${AWS::AccountId}:${Api}/*
  ReadsPermission:
    Type: AWS::Lambda::Permission
    Properties:
      FunctionName: !Ref Reads
      Action: lambda:InvokeFunction
      Principal: apigateway.amazonaws.com
      SourceArn: !Sub arn:${AWS::Partition}:execute-api:${AWS::Region}:${AWS::AccountId}:${Api}/*
  RecordsPermission:
    Type: AWS::Lambda::Permission
    Properties:
      FunctionName: !Ref Records
      Action: lambda:InvokeFunction
      Principal: apigateway.amazonaws.com
      SourceArn: !Sub arn:${AWS::Partition}:execute-api:${AWS::Region}:${AWS::AccountId}:${Api}/*

  # ---- The functions ----
  Init:
    Type: AWS::Serverless::Function
    Metadata: {BuildMethod: rust-cargolambda, BuildProperties: {Binary: init}}
    Properties:
      CodeUri: functions/init
      Role: !GetAtt InitRole.Arn
      Environment:
        # Every HTTP function has these. They are not in Globals, because the other functions need none of them.
        Variables: &tokenSettings
          JWT_FROM_GATEWAY: !If [GatewayChecksTokens, "true", ""]
          JWT_PUBLIC_KEY: !Ref JwtPublicKey
          JWT_ALGORITHM: !If [HasPublicKey, !Ref JwtAlgorithm, ""]
          JWT_JWKS_URL: !Ref JwtJwksUrl
          JWT_ISSUERS: !Ref JwtIssuers
          JWT_ISSUER: !Ref JwtIssuer
          # The gateway also accepts a client_id, which is all that Cognito's access tokens have.
          JWT_AUDIENCE: !If [GatewayChecksTokens, "", !Ref JwtAudience]
          SCOPE_CLAIM: !Ref ScopeClaim
          TENANT_CLAIM: !Ref TenantClaim

  Send:
    Type: AWS::Serverless::Function
    Metadata: {BuildMethod: rust-cargolambda, BuildProperties: {Binary: send}}
    Properties: {CodeUri: functions/send, Role: !GetAtt SendRole.Arn, Environment: {Variables: *tokenSettings}}

  # One binary runs as three functions, so that long polls of the inbox and of the feed can exhaust only their own
  # reserved concurrency, and never that of other reads.
  Reads:
    Type: AWS::Serverless::Function
    Metadata: {BuildMethod: rust-cargolambda, BuildProperties: {Binary: poll}}
    Properties: {CodeUri: functions/poll, Role: !GetAtt PollRole.Arn, Environment: {Variables: *tokenSettings}}
  Poll:
    Type: AWS::Serverless::Function
    Metadata: {BuildMethod: rust-cargolambda, BuildProperties: {Binary: poll}}
    Properties:
      CodeUri: functions/poll
      Role: !GetAtt PollRole.Arn
      Timeout: 29 # A 25 s wait and 3 s for Redis, inside the gateway's 30 s.
      ReservedConcurrentExecutions: !If [CapsPolls, !Ref PollConcurrency, !Ref AWS::NoValue]
      Environment: {Variables: {<<: *tokenSettings, MAX_WAIT_SECONDS: !Ref MaxWaitSeconds}}
  Feed:
    Type: AWS::Serverless::Function
    Metadata: {BuildMethod: rust-cargolambda, BuildProperties: {Binary: poll}}
    Properties:
      CodeUri: functions/poll
      Role: !GetAtt PollRole.Arn
      Timeout: 29 # A 25 s wait and 3 s for Redis, inside the gateway's 30 s.
      ReservedConcurrentExecutions: !If [CapsPolls, !Ref FeedConcurrency, !Ref AWS::NoValue]
      Environment: {Variables: {<<: *tokenSettings, MAX_WAIT_SECONDS: !Ref MaxWaitSeconds}}

  # Each instance keeps one connection to the archive, so the cap bounds those connections.
  Records:
    Type: AWS::Serverless::Function
    Metadata: {BuildMethod: rust-cargolambda, BuildProperties: {Binary: records}}
    Properties:
      CodeUri: functions/records
      Role: !GetAtt RecordsRole.Arn
      MemorySize: 256
      ReservedConcurrentExecutions: !If [CapsRecords, !Ref RecordsConcurrency, !Ref AWS::NoValue]
      Environment:
        Variables:
          <<: *tokenSettings
          ARCHIVE_URL: !If
            - OwnArchive
            - !Sub "{{resolve:secretsmanager:${ArchiveUrl}}}"
            - !If [HasArchiveSecret, !Sub "{{resolve:secretsmanager:${ArchiveSecret}}}", !Ref ArchiveSecret]
          ARCHIVE_CA_PEM: !Ref ArchiveCa

  Sweep:
    Type: AWS::Serverless::Function
    Metadata: {BuildMethod: rust-cargolambda, BuildProperties: {Binary: sweep}}
    Properties:
      CodeUri: functions/sweep
      Role: !GetAtt SweepRole.Arn
      MemorySize: 256
      Timeout: 55
      EventInvokeConfig: {MaximumRetryAttempts: 0, MaximumEventAgeInSeconds: 60} # The next minute is the retry.
      Events: {EveryMinute: {Type: Schedule, Properties: {Schedule: rate(1 minute)}}}
      Environment:
        Variables:
          WEBHOOK_URL: !Ref WebhookUrl
          ARCHIVE_URL: !If
            - OwnArchive
            - !Sub "{{resolve:secretsmanager:${ArchiveUrl}}}"
            - !If [HasArchiveSecret, !Sub "{{resolve:secretsmanager:${ArchiveSecret}}}", !Ref ArchiveSecret]
          ARCHIVE_CA_PEM: !Ref ArchiveCa

  # ---- IAM ----
  # Each binary has a role with the common permissions: logging, network interfaces and Redis. A feature's section
  # attaches its policy to the roles that need it.
  InitRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement: [{Effect: Allow, Action: sts:AssumeRole, Principal: {Service: lambda.amazonaws.com}}]
      ManagedPolicyArns: [!Ref CommonRights]
  SendRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement: [{Effect: Allow, Action: sts:AssumeRole, Principal: {Service: lambda.amazonaws.com}}]
      ManagedPolicyArns: [!Ref CommonRights]
  PollRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement: [{Effect: Allow, Action: sts:AssumeRole, Principal: {Service: lambda.amazonaws.com}}]
      ManagedPolicyArns: [!Ref CommonRights]
  RecordsRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement: [{Effect: Allow, Action: sts:AssumeRole, Principal: {Service: lambda.amazonaws.com}}]
      ManagedPolicyArns: [!Ref CommonRights]
  SweepRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement: [{Effect: Allow, Action: sts:AssumeRole, Principal: {Service: lambda.amazonaws.com}}]
      ManagedPolicyArns: [!Ref CommonRights]

  CommonRights:
    Type: AWS::IAM::ManagedPolicy
    Properties:
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - {Effect: Allow, Action: [logs:CreateLogStream, logs:PutLogEvents], Resource: !GetAtt FunctionLogs.Arn}
          - !If
            - InVpc
            - Effect: Allow
              Action: [ec2:CreateNetworkInterface, ec2:DeleteNetworkInterface, ec2:DescribeNetworkInterfaces,
                ec2:DescribeSubnets, ec2:AssignPrivateIpAddresses, ec2:UnassignPrivateIpAddresses]
              Resource: "*"
            - !Ref AWS::NoValue
          - Effect: Deny # The Lambda service uses those permissions. The functions' own code may not.
            Action: ec2:*
            Resource: "*"
            Condition: {ArnLike: {lambda:SourceFunctionArn: !Sub "arn:${AWS::Partition}:lambda:*:*:function:*"}}
          - !If
            - OwnRedis
            - Effect: Allow
              Action: memorydb:Connect
              Resource:
                - !Sub arn:${AWS::Partition}:memorydb:${AWS::Region}:${AWS::AccountId}:cluster/chat-rounds-${Api}
                - !Sub arn:${AWS::Partition}:memorydb:${AWS::Region}:${AWS::AccountId}:user/chat-rounds-${Api}
            - !Ref AWS::NoValue
          - !If
            - RedisByIam
            - Effect: Allow
              Action: [memorydb:Connect, elasticache:Connect]
              Resource:
                - !Sub
                  - arn:${AWS::Partition}:${Service}:${AWS::Region}:${AWS::AccountId}:${Kind}${RedisIamName}
                  - Service: !FindInMap [IamArns, !Ref RedisIam, Service]
                    Kind: !FindInMap [IamArns, !Ref RedisIam, Cluster]
                - !Sub
                  - arn:${AWS::Partition}:${Service}:${AWS::Region}:${AWS::AccountId}:${Kind}${RedisIamUser}
                  - Service: !FindInMap [IamArns, !Ref RedisIam, Service]
                    Kind: !FindInMap [IamArns, !Ref RedisIam, User]
            - !Ref AWS::NoValue

  # ---- Webhooks ----
  # Each invocation polls the feeds for a little over a minute, so that invocations overlap and leave no gap.
  Webhooks:
    Type: AWS::Serverless::Function
    Condition: HasWebhooks
    Metadata: {BuildMethod: rust-cargolambda, BuildProperties: {Binary: webhooks}}
    Properties:
      CodeUri: functions/webhooks
      Role: !GetAtt WebhooksRole.Arn
      MemorySize: !Ref WebhooksMemory
      Timeout: 90
      EventInvokeConfig: {MaximumRetryAttempts: 0, MaximumEventAgeInSeconds: 60}
      Events: {EveryMinute: {Type: Schedule, Properties: {Schedule: rate(1 minute)}}}
      Environment:
        Variables:
          WEBHOOK_URL: !Ref WebhookUrl
          WEBHOOK_SECRET: !Sub "{{resolve:secretsmanager:${WebhookSecret}}}"
          WEBHOOK_KINDS: !Ref WebhookKinds
          HAS_ARCHIVE: !If [HasArchive, "true", "false"]
  WebhooksRole:
    Type: AWS::IAM::Role
    Condition: HasWebhooks
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement: [{Effect: Allow, Action: sts:AssumeRole, Principal: {Service: lambda.amazonaws.com}}]
      ManagedPolicyArns: [!Ref CommonRights]

  # ---- Files ----
  # The bucket outlives the stack. Versioning is off, because an erasure must delete the object.
  Bucket:
    Type: AWS::S3::Bucket
    Condition: OwnBucket
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties:
      PublicAccessBlockConfiguration:
        {BlockPublicAcls: true, BlockPublicPolicy: true, IgnorePublicAcls: true, RestrictPublicBuckets: true}
      BucketEncryption:
        ServerSideEncryptionConfiguration:
          - BucketKeyEnabled: true
            ServerSideEncryptionByDefault:
              SSEAlgorithm: !If [HasKey, aws:kms, AES256]
              KMSMasterKeyID: !If [HasKey, !Ref KmsKeyArn, !Ref AWS::NoValue]
      CorsConfiguration: !If
        - HasCors
        - CorsRules:
            - AllowedOrigins: !Split [",", !Join [",", !Split [", ", !Ref CorsOrigins]]]
              AllowedMethods: [GET, PUT]
              AllowedHeaders: [content-type, if-none-match, x-amz-checksum-sha256]
              MaxAge: 7200
        - !Ref AWS::NoValue
  BucketPolicy:
    Type: AWS::S3::BucketPolicy
    Condition: OwnBucket
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties:
      Bucket: !Ref Bucket
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Deny
            Principal: "*"
            Action: s3:*
            Resource: [!GetAtt Bucket.Arn, !Sub "${Bucket.Arn}/*"]
            Condition: {Bool: {aws:SecureTransport: "false"}}
  BucketEndpoint:
    Type: AWS::EC2::VPCEndpoint
    Condition: OwnVpc
    Properties:
      VpcId: !Ref Vpc
      ServiceName: !Sub com.amazonaws.${AWS::Region}.s3
      RouteTableIds: [!Ref PrivateRoutes]
      PolicyDocument: # In a closed network, access to another bucket would be an egress path.
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Principal: "*"
            Action: s3:*
            Resource: !If
              - IsOpen
              - "*"
              - - !Sub ["arn:${AWS::Partition}:s3:::${Name}", {Name: !If [OwnBucket, !Ref Bucket, !Ref FilesBucket]}]
                - !Sub ["arn:${AWS::Partition}:s3:::${Name}/*", {Name: !If [OwnBucket, !Ref Bucket, !Ref FilesBucket]}]

  # A presigned URL has the permissions of the function that signed it.
  UploadRights:
    Type: AWS::IAM::Policy
    Properties:
      PolicyName: upload
      Roles: [!Ref SendRole, !Ref RecordsRole] # The second also signs downloads, and the uploads of imports.
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: [s3:PutObject, s3:GetObject]
            Resource:
              !Sub ["arn:${AWS::Partition}:s3:::${Name}/*", {Name: !If [OwnBucket, !Ref Bucket, !Ref FilesBucket]}]
          - Effect: Allow
            Action: s3:ListBucket # Without it, S3 returns 403 for a missing object.
            Resource:
              !Sub ["arn:${AWS::Partition}:s3:::${Name}", {Name: !If [OwnBucket, !Ref Bucket, !Ref FilesBucket]}]
          - !If
            - HasKey
            - {Effect: Allow, Action: [kms:GenerateDataKey, kms:Decrypt], Resource: !Ref KmsKeyArn}
            - !Ref AWS::NoValue
  DeleteRights:
    Type: AWS::IAM::Policy
    Properties:
      PolicyName: delete
      Roles: [!Ref SweepRole]
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: s3:DeleteObject
            Resource:
              !Sub ["arn:${AWS::Partition}:s3:::${Name}/*", {Name: !If [OwnBucket, !Ref Bucket, !Ref FilesBucket]}]

  # ---- Push ----
  # A one-time ticket authenticates a socket, so there is no authorizer. An access log would need an account-wide role.
  SocketApi: # Not AWS::Serverless::WebSocketApi, which ignores its Condition.
    Type: AWS::ApiGatewayV2::Api
    Condition: IsOpen
    Properties:
      {Name: !Sub "${AWS::StackName}-sockets", ProtocolType: WEBSOCKET, RouteSelectionExpression: $request.body.type}
  SocketStage:
    Type: AWS::ApiGatewayV2::Stage
    Condition: IsOpen
    DependsOn: [ConnectRoute, FrameRoute, DisconnectRoute]
    Properties:
      ApiId: !Ref SocketApi
      StageName: live
      AutoDeploy: true
      DefaultRouteSettings: {ThrottlingRateLimit: !Ref RequestsPerSecond, ThrottlingBurstLimit: !Ref RequestBurst}
  ConnectRoute: &socketRoute
    Type: AWS::ApiGatewayV2::Route
    Condition: IsOpen
    Properties: &socket
      RouteKey: $connect
      ApiId: !Ref SocketApi
      # `sam local` fails on a WebSocket route that has a target.
      Target: !If [UnderSamLocal, "", !Sub "integrations/${SocketIntegration}"]
  FrameRoute: {<<: *socketRoute, Properties: {<<: *socket, RouteKey: $default}}
  DisconnectRoute: {<<: *socketRoute, Properties: {<<: *socket, RouteKey: $disconnect}}
  SocketIntegration:
    Type: AWS::ApiGatewayV2::Integration
    Condition: IsOpen
    Properties:
      ApiId: !Ref SocketApi
      IntegrationType: AWS_PROXY
      IntegrationUri:
        !Sub arn:${AWS::Partition}:apigateway:${AWS::Region}:lambda:path/2015-03-31/functions/${Socket.Arn}/invocations
  SocketPermission:
    Type: AWS::Lambda::Permission
    Condition: IsOpen
    Properties:
      FunctionName: !Ref Socket
      Action: lambda:InvokeFunction
      Principal: apigateway.amazonaws.com
      SourceArn: !Sub arn:${AWS::Partition}:execute-api:${AWS::Region}:${AWS::AccountId}:${SocketApi}/*

  Socket:
    Type: AWS::Serverless::Function
    Condition: IsOpen
    Metadata: {BuildMethod: rust-cargolambda, BuildProperties: {Binary: socket}}
    Properties: {CodeUri: functions/socket, Role: !GetAtt SocketRole.Arn}
  SocketRole:
    Type: AWS::IAM::Role
    Condition: IsOpen
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement: [{Effect: Allow, Action: sts:AssumeRole, Principal: {Service: lambda.amazonaws.com}}]
      ManagedPolicyArns: [!Ref CommonRights]
  PushRights:
    Type: AWS::IAM::Policy
    Condition: IsOpen
    Properties:
      PolicyName: push
      Roles: [!Ref InitRole, !Ref SendRole, !Ref RecordsRole, !Ref SweepRole, !Ref SocketRole]
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: execute-api:ManageConnections
            Resource:
              !Sub arn:${AWS::Partition}:execute-api:${AWS::Region}:${AWS::AccountId}:${SocketApi}/live/*/@connections/*

  # ---- The archive ----
  # The database outlives the stack, with its credentials and the resources that it depends on.
  Archive:
    Type: AWS::RDS::DBInstance
    Condition: OwnArchive
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties:
      Engine: postgres
      DBInstanceClass: !Ref ArchiveInstanceClass
      DBName: chat_rounds
      MasterUsername: chat_rounds
      MasterUserPassword: !Sub "{{resolve:secretsmanager:${ArchivePassword}}}"
      Port: !Ref ArchivePort
      DBSubnetGroupName: !Ref ArchiveSubnets
      VPCSecurityGroups: [!Ref ArchiveGroup]
      PubliclyAccessible: false
      CACertificateIdentifier: rds-ca-rsa2048-g1 # scripts/deploy.py selects this root.
      StorageType: gp3
      AllocatedStorage: "20"
      MaxAllocatedStorage: 1000
      StorageEncrypted: true
      KmsKeyId: !If [HasKey, !Ref KmsKeyArn, !Ref AWS::NoValue]
      BackupRetentionPeriod: 35
      DeleteAutomatedBackups: false
      DeletionProtection: true
  ArchivePassword:
    Type: AWS::SecretsManager::Secret
    Condition: OwnArchive
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties:
      GenerateSecretString: {PasswordLength: 40, ExcludePunctuation: true}
      KmsKeyId: !If [HasKey, !Ref KmsKeyArn, !Ref AWS::NoValue]
  ArchiveUrl:
    Type: AWS::SecretsManager::Secret
    Condition: OwnArchive
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties:
      SecretString: !Sub
        - postgres://chat_rounds:{{resolve:secretsmanager:${ArchivePassword}}}@${Host}:${ArchivePort}/chat_rounds
        - Host: !GetAtt Archive.Endpoint.Address
      KmsKeyId: !If [HasKey, !Ref KmsKeyArn, !Ref AWS::NoValue]
  ArchiveSubnets:
    Type: AWS::RDS::DBSubnetGroup
    Condition: OwnArchive
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties:
      DBSubnetGroupDescription: chat-rounds archive
      SubnetIds:
        !If [OwnVpc, [!Ref SubnetA, !Ref SubnetB], !Split [",", !Join [",", !Split [", ", !Ref SubnetIds]]]]
  ArchiveGroup:
    Type: AWS::EC2::SecurityGroup
    Condition: OwnArchive
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties:
      GroupDescription: chat-rounds archive
      VpcId: !If [OwnVpc, !Ref Vpc, !Ref VpcId]
  ArchiveIngress: # A separate resource, as MemoryDbIngress is.
    Type: AWS::EC2::SecurityGroupIngress
    Condition: OwnArchive
    Properties:
      GroupId: !Ref ArchiveGroup
      SourceSecurityGroupId: !Ref FunctionGroup
      IpProtocol: tcp
      FromPort: !Ref ArchivePort
      ToPort: !Ref ArchivePort

  # ---- MemoryDB ----
  # It outlives the stack, and so do the resources that it depends on.
  # Its names must be lower case and unique. A stack's name need be neither; the API's id is both.
  MemoryDb:
    Type: AWS::MemoryDB::Cluster
    Condition: OwnRedis
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    DependsOn: [MemoryDbAcl, MemoryDbSubnets, MemoryDbParameters]
    Properties:
      ClusterName: !Sub chat-rounds-${Api}
      Engine: valkey
      EngineVersion: "7.3"
      NodeType: !Ref MemoryDbNodeType
      NumShards: !Ref MemoryDbShards
      NumReplicasPerShard: 1
      TLSEnabled: true
      KmsKeyId: !If [HasKey, !Ref KmsKeyArn, !Ref AWS::NoValue]
      ACLName: !Sub chat-rounds-${Api}
      SubnetGroupName: !Sub chat-rounds-${Api}
      ParameterGroupName: !Sub chat-rounds-${Api}
      SecurityGroupIds: [!Ref MemoryDbGroup]
      SnapshotRetentionLimit: 7
      SnapshotName: !If [HasSnapshot, !Ref MemoryDbSnapshot, !Ref AWS::NoValue]
  MemoryDbUser:
    Type: AWS::MemoryDB::User
    Condition: OwnRedis
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties:
      UserName: !Sub chat-rounds-${Api}
      AuthenticationMode: {Type: iam}
      AccessString: "on ~cr:* -@all +eval +evalsha +copy +exists +get +hdel +hget +hgetall +hlen +hmget +hscan +hset +hsetnx +info +lindex +llen +lpush +lrange +lset +ltrim +mget +mset +rename +rpush +sadd +set +setrange +sismember +srandmember +srem +unlink +xadd +xdel +xlen +xrange +xread +xrevrange +xtrim +zadd +zcount +zlexcount +zrange +zrem +zremrangebyscore +zscan +zscore"
  MemoryDbAcl:
    Type: AWS::MemoryDB::ACL
    Condition: OwnRedis
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    DependsOn: MemoryDbUser
    Properties:
      ACLName: !Sub chat-rounds-${Api}
      UserNames: [!Sub "chat-rounds-${Api}"]
  MemoryDbSubnets:
    Type: AWS::MemoryDB::SubnetGroup
    Condition: OwnRedis
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties:
      SubnetGroupName: !Sub chat-rounds-${Api}
      SubnetIds:
        !If [OwnVpc, [!Ref SubnetA, !Ref SubnetB], !Split [",", !Join [",", !Split [", ", !Ref SubnetIds]]]]
  MemoryDbParameters:
    Type: AWS::MemoryDB::ParameterGroup
    Condition: OwnRedis
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties:
      ParameterGroupName: !Sub chat-rounds-${Api}
      Family: memorydb_valkey7
      # CloudFormation may omit this at creation. No key has a TTL, so the default volatile-* policy is safe too.
      Parameters: {maxmemory-policy: noeviction}

  # ---- The network ----
  Vpc:
    Type: AWS::EC2::VPC
    Condition: OwnVpc
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties:
      CidrBlock: 10.87.0.0/20
      EnableDnsHostnames: true
      Tags: [{Key: Name, Value: !Sub "chat-rounds-${Api}"}]
  # MemoryDB is in only some zones of us-east-1, and zone names differ between accounts.
  SubnetA:
    Type: AWS::EC2::Subnet
    Condition: OwnVpc
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties:
      VpcId: !Ref Vpc
      CidrBlock: 10.87.0.0/22
      AvailabilityZone: !If [InUsEast1, !Ref AWS::NoValue, !Select [0, !GetAZs ""]]
      AvailabilityZoneId: !If [InUsEast1, use1-az2, !Ref AWS::NoValue]
  SubnetB:
    Type: AWS::EC2::Subnet
    Condition: OwnVpc
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties:
      VpcId: !Ref Vpc
      CidrBlock: 10.87.4.0/22
      AvailabilityZone: !If [InUsEast1, !Ref AWS::NoValue, !Select [1, !GetAZs ""]]
      AvailabilityZoneId: !If [InUsEast1, use1-az4, !Ref AWS::NoValue]

  PrivateRoutes:
    Type: AWS::EC2::RouteTable
    Condition: OwnVpc
    Properties:
      VpcId: !Ref Vpc
  SubnetARoutes:
    Type: AWS::EC2::SubnetRouteTableAssociation
    Condition: OwnVpc
    Properties:
      SubnetId: !Ref SubnetA
      RouteTableId: !Ref PrivateRoutes
  SubnetBRoutes:
    Type: AWS::EC2::SubnetRouteTableAssociation
    Condition: OwnVpc
    Properties:
      SubnetId: !Ref SubnetB
      RouteTableId: !Ref PrivateRoutes

  FunctionGroup:
    Type: AWS::EC2::SecurityGroup
    Condition: InVpc
    Properties:
      GroupDescription: chat-rounds functions
      VpcId: !If [OwnVpc, !Ref Vpc, !Ref VpcId]
      SecurityGroupEgress: !If
        - OwnVpc
        - - {IpProtocol: tcp, FromPort: 6379, ToPort: 6379, DestinationSecurityGroupId: !Ref MemoryDbGroup}
          - {IpProtocol: tcp, FromPort: 443, ToPort: 443, CidrIp: 0.0.0.0/0}
          - !If
            - HasArchive
            - {IpProtocol: tcp, FromPort: !Ref ArchivePort, ToPort: !Ref ArchivePort, CidrIp: 0.0.0.0/0}
            - !Ref AWS::NoValue
        - !Ref AWS::NoValue # A VPC of your own has its own rules, and its Redis may be on any port.
  MemoryDbGroup:
    Type: AWS::EC2::SecurityGroup
    Condition: OwnRedis
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties:
      GroupDescription: chat-rounds MemoryDB
      VpcId: !If [OwnVpc, !Ref Vpc, !Ref VpcId]
  MemoryDbIngress: # A separate resource, so that deleting the stack removes it and can delete FunctionGroup.
    Type: AWS::EC2::SecurityGroupIngress
    Condition: OwnRedis
    Properties:
      {GroupId: !Ref MemoryDbGroup, SourceSecurityGroupId: !Ref FunctionGroup,
       IpProtocol: tcp, FromPort: 6379, ToPort: 6379}

  # ---- Egress: one NAT gateway, unless the network is closed ----
  InternetGateway: {Type: AWS::EC2::InternetGateway, Condition: HasNat}
  InternetAttachment:
    Type: AWS::EC2::VPCGatewayAttachment
    Condition: HasNat
    Properties: {VpcId: !Ref Vpc, InternetGatewayId: !Ref InternetGateway}
  PublicSubnet:
    Type: AWS::EC2::Subnet
    Condition: HasNat
    Properties: {VpcId: !Ref Vpc, CidrBlock: 10.87.15.240/28, AvailabilityZone: !GetAtt SubnetA.AvailabilityZone}
  PublicRoutes:
    Type: AWS::EC2::RouteTable
    Condition: HasNat
    Properties:
      VpcId: !Ref Vpc
  PublicSubnetRoutes:
    Type: AWS::EC2::SubnetRouteTableAssociation
    Condition: HasNat
    Properties:
      SubnetId: !Ref PublicSubnet
      RouteTableId: !Ref PublicRoutes
  PublicWayOut:
    Type: AWS::EC2::Route
    Condition: HasNat
    DependsOn: InternetAttachment
    Properties:
      RouteTableId: !Ref PublicRoutes
      DestinationCidrBlock: 0.0.0.0/0
      GatewayId: !Ref InternetGateway
  NatIp:
    Type: AWS::EC2::EIP
    Condition: HasNat
    DependsOn: InternetAttachment
    Properties:
      Domain: vpc
  Nat:
    Type: AWS::EC2::NatGateway
    Condition: HasNat
    Properties: {SubnetId: !Ref PublicSubnet, AllocationId: !GetAtt NatIp.AllocationId}
  PrivateWayOut:
    Type: AWS::EC2::Route
    Condition: HasNat
    Properties: {RouteTableId: !Ref PrivateRoutes, DestinationCidrBlock: 0.0.0.0/0, NatGatewayId: !Ref Nat}

  # ---- Logs and alarms ----
  FunctionLogs:
    Type: AWS::Logs::LogGroup
    Properties:
      RetentionInDays: !Ref LogRetentionDays
      KmsKeyId: !If [HasKey, !Ref KmsKeyArn, !Ref AWS::NoValue]
  AccessLogs:
    Type: AWS::Logs::LogGroup
    Properties:
      RetentionInDays: !Ref LogRetentionDays
      KmsKeyId: !If [HasKey, !Ref KmsKeyArn, !Ref AWS::NoValue]
  Alarms:
    Type: AWS::SNS::Topic
    Properties: {Subscription: !If [HasAlarmEmail, [{Protocol: email, Endpoint: !Ref AlarmEmail}], !Ref AWS::NoValue]}

  ErrorsAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: Requests end in 5xx. A function fails, or Redis is down or full.
      Namespace: AWS/ApiGateway
      MetricName: 5xx
      Dimensions: [{Name: ApiId, Value: !Ref Api}]
      Statistic: Sum
      Period: 60
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      DatapointsToAlarm: 2
      EvaluationPeriods: 5
      TreatMissingData: notBreaching
      AlarmActions: [!Ref Alarms]
      OKActions: [!Ref Alarms]

  # The gateway has no metric for throttling. Its own 429s, unlike a sender's quota, have an error type.
  Throttles:
    Type: AWS::Logs::MetricFilter
    Properties:
      LogGroupName: !Ref AccessLogs
      FilterPattern: '{ ($.status = "429" && $.error != "-") || $.lambda_status = "429" }'
      MetricTransformations: [{MetricNamespace: !Sub "chat-rounds-${Api}", MetricName: Throttles, MetricValue: "1"}]
  ThrottlesAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: >-
        Requests are throttled. Raise PollConcurrency, FeedConcurrency, RecordsConcurrency, RequestsPerSecond or the
        account's Lambda quota.
      Namespace: !Sub chat-rounds-${Api}
      MetricName: Throttles
      Statistic: Sum
      Period: 60
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      DatapointsToAlarm: 2
      EvaluationPeriods: 5
      TreatMissingData: notBreaching
      AlarmActions: [!Ref Alarms]
      OKActions: [!Ref Alarms]

  # The access log misses these for the functions that the HTTP API does not invoke.
  LambdaThrottlesAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: Lambda throttles the sweep, socket or webhooks function. Raise the account's Lambda quota.
      Metrics:
        - {Id: total, Expression: SUM(METRICS())}
        - Id: sweep
          ReturnData: false
          MetricStat:
            Metric:
              Namespace: AWS/Lambda
              MetricName: Throttles
              Dimensions: [{Name: FunctionName, Value: !Ref Sweep}]
            Period: 60
            Stat: Sum
        - !If
          - IsOpen
          - Id: socket
            ReturnData: false
            MetricStat:
              Metric:
                Namespace: AWS/Lambda
                MetricName: Throttles
                Dimensions: [{Name: FunctionName, Value: !Ref Socket}]
              Period: 60
              Stat: Sum
          - !Ref AWS::NoValue
        - !If
          - HasWebhooks
          - Id: webhooks
            ReturnData: false
            MetricStat:
              Metric:
                Namespace: AWS/Lambda
                MetricName: Throttles
                Dimensions: [{Name: FunctionName, Value: !Ref Webhooks}]
              Period: 60
              Stat: Sum
          - !Ref AWS::NoValue
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      DatapointsToAlarm: 2
      EvaluationPeriods: 5
      TreatMissingData: notBreaching
      AlarmActions: [!Ref Alarms]
      OKActions: [!Ref Alarms]

  # A 5xx that the socket function returns is not a Lambda error, so it is counted from the log.
  FailedSocketEvents:
    Type: AWS::Logs::MetricFilter
    Condition: IsOpen
    Properties:
      LogGroupName: !Ref FunctionLogs
      FilterPattern: '{ ($.route = "$connect" || $.route = "$default") && $.status >= 500 }'
      MetricTransformations:
        [{MetricNamespace: !Sub "chat-rounds-${Api}", MetricName: FailedSocketEvents, MetricValue: "1"}]
  SocketAlarm:
    Type: AWS::CloudWatch::Alarm
    Condition: IsOpen
    Properties:
      AlarmDescription: The socket function fails, so clients cannot connect and poll instead.
      Metrics:
        - {Id: total, Expression: SUM(METRICS())}
        - Id: crashes
          ReturnData: false
          MetricStat:
            Metric:
              Namespace: AWS/Lambda
              MetricName: Errors
              Dimensions: [{Name: FunctionName, Value: !Ref Socket}]
            Period: 60
            Stat: Sum
        - Id: failures
          ReturnData: false
          MetricStat:
            Metric:
              Namespace: !Sub chat-rounds-${Api}
              MetricName: FailedSocketEvents
            Period: 60
            Stat: Sum
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      DatapointsToAlarm: 2
      EvaluationPeriods: 5
      TreatMissingData: notBreaching
      AlarmActions: [!Ref Alarms]
      OKActions: [!Ref Alarms]
  SocketApiAlarm:
    Type: AWS::CloudWatch::Alarm
    Condition: IsOpen
    Properties:
      AlarmDescription: The WebSocket API throttles clients or cannot invoke its function, so clients poll instead.
      Metrics:
        - {Id: total, Expression: SUM(METRICS())}
        - Id: execution
          ReturnData: false
          MetricStat:
            Metric:
              Namespace: AWS/ApiGateway
              MetricName: ExecutionError
              Dimensions: [{Name: ApiId, Value: !Ref SocketApi}]
            Period: 60
            Stat: Sum
        - Id: client
          ReturnData: false
          MetricStat:
            Metric:
              Namespace: AWS/ApiGateway
              MetricName: ClientError
              Dimensions: [{Name: ApiId, Value: !Ref SocketApi}]
            Period: 60
            Stat: Sum
      ComparisonOperator: GreaterThanThreshold
      Threshold: 5
      DatapointsToAlarm: 2
      EvaluationPeriods: 5
      TreatMissingData: notBreaching
      AlarmActions: [!Ref Alarms]
      OKActions: [!Ref Alarms]

  # A failed push fails no request, and clients fall back to polling, so nothing else would show that push is broken.
  FailedPosts:
    Type: AWS::Logs::MetricFilter
    Condition: IsOpen
    Properties:
      LogGroupName: !Ref FunctionLogs
      FilterPattern: '{ $.error_type = "push_failed" }'
      MetricTransformations: [{MetricNamespace: !Sub "chat-rounds-${Api}", MetricName: FailedPosts, MetricValue: "1"}]
  PushAlarm:
    Type: AWS::CloudWatch::Alarm
    Condition: IsOpen
    Properties:
      AlarmDescription: Pushes to sockets keep failing, so clients poll. Check the NAT gateway and the gateway's quota.
      Namespace: !Sub chat-rounds-${Api}
      MetricName: FailedPosts
      Statistic: Sum
      Period: 60
      Threshold: 5 # One client that does not read its frames must not trigger it.
      DatapointsToAlarm: 4
      ComparisonOperator: GreaterThanThreshold
      EvaluationPeriods: 5
      TreatMissingData: notBreaching
      AlarmActions: [!Ref Alarms]
      OKActions: [!Ref Alarms]

  SweepAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: No sweep has succeeded for five minutes, so closing, archiving or deleting is behind.
      Namespace: AWS/Lambda
      MetricName: Errors
      Dimensions: [{Name: FunctionName, Value: !Ref Sweep}]
      Statistic: Sum
      Period: 60
      DatapointsToAlarm: 5
      TreatMissingData: breaching # A sweep that never starts has failed too.
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      EvaluationPeriods: 5
      AlarmActions: [!Ref Alarms]
      OKActions: [!Ref Alarms]

  WebhooksAlarm:
    Type: AWS::CloudWatch::Alarm
    Condition: HasWebhooks
    Properties:
      AlarmDescription: Webhooks are late or were dropped. The receiver is down or rejects them, or the function fails.
      Dimensions: [{Name: FunctionName, Value: !Ref Webhooks}]
      Namespace: AWS/Lambda
      MetricName: Errors
      Statistic: Sum
      Period: 60
      TreatMissingData: breaching
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      DatapointsToAlarm: 2
      EvaluationPeriods: 5
      AlarmActions: [!Ref Alarms]
      OKActions: [!Ref Alarms]

  # A sweep that copies more slowly than people write still succeeds, so this alarms on the age of the backlog.
  ArchiveBacklog:
    Type: AWS::Logs::MetricFilter
    Condition: HasArchive
    Properties:
      LogGroupName: !Ref FunctionLogs
      FilterPattern: "{ $.unarchived_seconds >= 0 }"
      MetricTransformations:
        [{MetricNamespace: !Sub "chat-rounds-${Api}", MetricName: UnarchivedSeconds, MetricValue: $.unarchived_seconds}]
  ArchiveAlarm:
    Type: AWS::CloudWatch::Alarm
    Condition: HasArchive
    Properties:
      AlarmDescription: Work has waited 15 minutes for the archive. The database is down, locked or too slow.
      Namespace: !Sub chat-rounds-${Api}
      MetricName: UnarchivedSeconds
      Statistic: Maximum
      Period: 60
      Threshold: 900
      ComparisonOperator: GreaterThanThreshold
      DatapointsToAlarm: 2
      EvaluationPeriods: 5
      TreatMissingData: notBreaching
      AlarmActions: [!Ref Alarms]
      OKActions: [!Ref Alarms]

  MemoryAlarm:
    Type: AWS::CloudWatch::Alarm
    Condition: OwnRedis
    Properties:
      AlarmDescription: >-
        A MemoryDB node is 75% full, and at 100% sends are rejected. Set up the archive, and then give each tenant a
        retention_seconds: without an archive, retention deletes the only copy. Or take a larger node.
      Threshold: 75
      Metrics:
        - Id: highest
          Period: 300
          Expression: !Sub >-
            SELECT MAX(DatabaseMemoryUsagePercentage) FROM "AWS/MemoryDB" WHERE ClusterName = 'chat-rounds-${Api}'
      ComparisonOperator: GreaterThanThreshold
      DatapointsToAlarm: 2
      EvaluationPeriods: 5
      TreatMissingData: notBreaching
      AlarmActions: [!Ref Alarms]
      OKActions: [!Ref Alarms]

Outputs:
  ApiUrl: {Description: The API's base URL. GET /healthz needs no token., Value: !GetAtt Api.ApiEndpoint}
  DomainTarget:
    {Condition: HasDomain, Description: Point DomainName here with a CNAME., Value: !GetAtt Domain.RegionalDomainName}
  AlarmTopic: {Description: The SNS topic of the alarms., Value: !Ref Alarms}
  FunctionLogGroup: {Description: For `aws logs tail`., Value: !Ref FunctionLogs}
  AccessLogGroup: {Description: The gateway's log., Value: !Ref AccessLogs}
  FunctionSecurityGroup: {Condition: InVpc, Description: Allow it in the archive's database., Value: !Ref FunctionGroup}
  PrivateVpc: {Condition: OwnVpc, Description: For the archive's database., Value: !Ref Vpc}
  PrivateSubnets: {Condition: OwnVpc, Description: For the archive's database., Value: !Sub "${SubnetA},${SubnetB}"}
  OutboundAddress: {Condition: HasNat, Description: The source IP address of outbound requests., Value: !Ref NatIp}
  BucketName: {Condition: OwnBucket, Description: The files. Deleting the stack leaves them., Value: !Ref Bucket}
  MemoryDbName:
    Condition: OwnRedis
    Description: The cluster. Deleting the stack leaves it running.
    Value: !Sub chat-rounds-${Api}
  ArchiveUrlSecret: {Condition: OwnArchive, Description: The secret with the archive's URL., Value: !Ref ArchiveUrl}
  ArchiveSecurityGroup: {Condition: OwnArchive, Description: The database's security group., Value: !Ref ArchiveGroup}
