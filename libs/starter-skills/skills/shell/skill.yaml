keywords: [shell, command, bash, terminal, script, run, 命令, 终端, 脚本, 执行]
examples:
  - run wc -l on the attached file
  - sort names.txt and remove the duplicates
  - rename the files in the workspace
  - 执行一条 shell 命令
  - 运行这个脚本
effect: write
timeout_ms: 60000
