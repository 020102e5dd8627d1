using System;
using System.IO;
using System.Linq;
using System.Reflection;

/// csc, kept warm. sandbox/server.py has the protocol. The arguments are csc.exe, and then its own.
class Compile {
    static void Main(string[] arguments) {
        MethodInfo csc = Assembly.LoadFrom(arguments[0]).EntryPoint;
        // csc would look for its default references beside this program, and not beside itself.
        string defaults = Path.ChangeExtension(arguments[0], "rsp");
        string[] options = new[] { "/noconfig", "@" + defaults }.Concat(arguments.Skip(1)).ToArray();
        for (string line; (line = Console.ReadLine()) != null; ) {
            string[] request = line.Split(' ');
            bool isBuilt = request[1] == "" || (int) csc.Invoke(null, new object[] { options }) == 0;
            GC.Collect(); // the references that csc has read lie outside the heap, and only this frees them
            Console.Write(request[0] + (isBuilt ? " 0" : " 1") + "\n");
        }
    }
}
