import { expect, test } from 'vitest';
import { checkCommand } from './allowed-commands.js';

const check = (command) => () => checkCommand(command, ['python3', 'wc']);

test.each([
  'wc -l a.txt',
  'cd "$SKILL_DIR" && python3 x.py ${HOME} 2>&1 | wc -l > out.txt; echo $?',
  `python3 -c 'import os; print("$(id)")' # ; rm x`,
  'python3 -c "print(1); print(\\"a|b\\")" \\\n  more',
  "python3 - <<'END' > out\nrm = `1`\nEND\nwc out",
  'python3 <<END\nprint("$HOME")\nEND',
])('allows %j', (command) => {
  expect(check(command)).not.toThrow();
});

test.each([
  ...[
    'rm x',
    'wc x; rm x',
    'wc x && rm x',
    'wc x | rm x',
    'wc x & rm x',
    'wc x\nrm x',
    '(rm x)',
    '{ rm x; }',
  ],
  ...['wc $(rm x)', 'wc "`rm x`"', 'wc <(rm x)', 'wc ${x:=a}', 'wc $[1]', 'wc "$\\\n(rm x)"', 'wc > $(rm x)'],
  ...['./wc', 'PATH=. wc', '$X', 'eval rm', '>wc rm x', '2>&1 rm x', 'wc() { rm x; }', "wc $'\\''\nrm x\n'"],
  ...[
    "wc #'\nrm x\n#'",
    'wc a#; rm x',
    'wc a\\\n#; rm x',
    'wc <<E\n$(rm x)\nE',
    "wc <<'E'\nE\nrm x",
    "wc <<E'F'\nEF\nrm x\nE",
  ],
])('refuses %j, and names the setting', (command) => {
  expect(check(command)).toThrow('skills.allowed_commands');
});

test('"*" allows anything', () => {
  expect(() => checkCommand('rm $(ls)', ['*'])).not.toThrow();
});
