keywords: [shell, command, bash, terminal, script, run, 命令, 终端, 脚本, 执行]
examples:
  - run the attached Python script
  - run a one-line script that sorts names.txt and removes the duplicates
  - rename the files in the workspace with a script
  - 执行一条 shell 命令
  - 运行这个脚本
effect: write
timeout_ms: 60000
