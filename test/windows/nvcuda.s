# An imitation of NVIDIA's driver for Windows, which lists one card and does nothing else.
# It is in assembly so that no compiler has to be downloaded. The first argument is in %rcx, and the status in %eax.

  .globl cuInit, cuDeviceGetCount, cuDeviceGet

cuInit:
  xor %eax, %eax
  ret

cuDeviceGetCount:
  movl $1, (%rcx)
  xor %eax, %eax
  ret

cuDeviceGet:
  movl $0, (%rcx)
  xor %eax, %eax
  ret
