import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.io.OutputStreamWriter;
import java.io.PrintWriter;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import javax.tools.JavaCompiler;
import javax.tools.JavaFileManager;
import javax.tools.JavaFileObject;
import javax.tools.SimpleJavaFileObject;
import javax.tools.ToolProvider;

/** javac, kept warm. sandbox/server.py has the protocol. Its argument is the class path. */
class Compile {
    public static void main(String[] arguments) throws Exception {
        JavaCompiler compiler = ToolProvider.getSystemJavaCompiler();
        JavaFileManager files = compiler.getStandardFileManager(null, null, StandardCharsets.UTF_8);
        // No annotation processor is looked for, so nothing but the compiler ever runs here.
        List<String> options = List.of("-proc:none", "-d", ".", "-cp", arguments[0]);
        BufferedReader requests = new BufferedReader(new InputStreamReader(System.in));
        PrintWriter out = new PrintWriter(new OutputStreamWriter(System.out, StandardCharsets.UTF_8));
        for (String line; (line = requests.readLine()) != null; out.flush()) {
            String[] request = line.split(" ");
            boolean isBuilt = request.length == 1
                || compiler.getTask(out, files, null, options, null, List.of(read(request[1]))).call();
            out.print(request[0] + (isBuilt ? " 0" : " 1") + "\n");
        }
    }

    /** Read here, since the file manager would remember a text by the name of its file. */
    static JavaFileObject read(String name) throws Exception {
        String text = new String(Files.readAllBytes(Path.of(name)), StandardCharsets.UTF_8);
        return new SimpleJavaFileObject(Path.of(name).toUri(), JavaFileObject.Kind.SOURCE) {
            public CharSequence getCharContent(boolean ignoresErrors) {
                return text;
            }

            public String getName() {
                return name;
            }
        };
    }
}
