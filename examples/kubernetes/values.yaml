# Values for the Zero to JupyterHub chart. docs/clusters.md says how to use them.
singleuser:
  image: { name: YOUR-IMAGE, tag: YOUR-TAG }
  defaultUrl: /lab/tree/course
  memory: { guarantee: 1G, limit: 4G }
  # Leave this out for pods with no card.
  extraResource:
    limits: { nvidia.com/gpu: "1" }
  extraEnv: { DEVICELAB_DEVICE: "gpu,sim:t4", DEVICELAB_OFFLINE: "1" }
  lifecycleHooks:
    postStart:
      # `labs` never overwrites a student's work. A hook that fails would end the pod, as on a full disk.
      exec: { command: [sh, -c, 'devicelab labs "$HOME/course" || true'] }
