# Two replicas of the image that ./Dockerfile builds. First make their tokens:
#   echo "$(openssl rand -hex 32) ci read,call" > tokens
#   kubectl create secret generic aura-tokens --from-file=tokens
apiVersion: apps/v1
kind: Deployment
metadata:
  name: aura
spec:
  replicas: 2
  strategy:
    rollingUpdate: { maxUnavailable: 0, maxSurge: 1 }
  selector:
    matchLabels: { app: aura }
  template:
    metadata:
      labels: { app: aura }
    spec:
      automountServiceAccountToken: false
      terminationGracePeriodSeconds: 50 # more than the delay, the drain and the servers' own time to stop
      securityContext:
        runAsNonRoot: true
        runAsUser: 1000
        fsGroup: 1000
        seccompProfile: { type: RuntimeDefault }
      containers:
        - name: aura
          image: team-aura:latest # push the image to your registry, and name it here
          args: ["--drain-delay", "5s"] # time for the Service to stop sending requests here
          # For single sign-on, add "--issuer", "https://login.example.com",
          # "--audience", "https://aura.example.com/gateway/mcp", and put "roles" in the image's aura.jsonc.
          env:
            - { name: AURA_TOKENS_FILE, value: /etc/aura/tokens }
          ports:
            - { name: http, containerPort: 8080 }
          readinessProbe:
            httpGet: { path: /readyz, port: http }
            periodSeconds: 2
          livenessProbe:
            httpGet: { path: /healthz, port: http }
          resources:
            requests: { cpu: 100m, memory: 256Mi } # nearly all of it for the servers
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: tokens, mountPath: /etc/aura, readOnly: true }
      volumes:
        - name: tokens
          secret: { secretName: aura-tokens, defaultMode: 0440 }
---
apiVersion: v1
kind: Service
metadata:
  name: aura
spec:
  selector: { app: aura }
  # For clients from before 2026-07-28, whose sessions live on one replica. An ingress needs a rule like ./nginx.conf's.
  sessionAffinity: ClientIP
  ports:
    - { name: http, port: 80, targetPort: http }
